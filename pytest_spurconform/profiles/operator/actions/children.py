"""What others do to the samples' children."""

import time

from pytest_spurconform.history.records import Json, Observed
from pytest_spurconform.oracles import family
from pytest_spurconform.oracles.noise import StableNames
from pytest_spurconform.profiles.operator.actions import waits
from pytest_spurconform.profiles.operator.actions.registry import action
from pytest_spurconform.profiles.operator.copies import CannotApply, Copy

_HOLD = "spurconform.io/slow-to-go"


def tampering(obj: Json) -> tuple[str, str, object] | None:
    """A field that an operator surely set, with a wrong value for it."""
    if obj["kind"] == "ConfigMap" and obj.get("data") and not obj.get("immutable"):
        return "data", next(iter(obj["data"])), "changed by someone else"
    if obj["kind"] in ("Deployment", "StatefulSet"):
        return "spec", "replicas", obj["spec"]["replicas"] + 1
    return None


@action
def remove_child(copy: Copy, child: str = "", *, comes_back: bool = True) -> None:
    chosen = _child(copy, child)
    began = time.monotonic()
    copy.kube.delete(chosen.object)
    copy.note(f"deletes {family.title(chosen)}")

    def lack() -> str | None:
        if any(one.kind == chosen.kind for one in family.made_by_components(copy.history, began)):
            return None
        if copy.now(chosen.object):
            raise CannotApply(f"Kubernetes, or a finalizer, still holds {family.title(chosen)}")
        return "it stays away"

    if comes_back:
        copy.run.step(f"{family.title(chosen)} is made again", lack)


@action
def change_child(copy: Copy, child: str) -> None:
    chosen = _child(copy, child)
    section, key, wrong = tampering(chosen.object) or ("", "", None)
    changed = copy.patch(chosen.object, {section: {key: wrong}})

    def lack() -> str | None:
        is_back = (copy.now(changed) or {}).get(section, {}).get(key) != wrong
        return None if is_back else "it stays as someone else left it"

    copy.run.step(f"{section}.{key} of {family.title(chosen)} is put back", lack)


@action
def hold_children(copy: Copy, most: int | None = None) -> None:
    """They are slow to go, as any object with a finalizer or a grace period is."""
    held = _owned(copy)[:most]
    if not held:
        raise CannotApply("the samples own no child")
    for child in held:
        copy.patch(
            child.object,
            {"metadata": {"finalizers": [*child.object["metadata"].get("finalizers", []), _HOLD]}},
        )
    copy.run.settle()


@action
def release_children(copy: Copy) -> None:
    for child in copy.children():
        finalizers = child.object["metadata"].get("finalizers", [])
        if _HOLD in finalizers:
            copy.kube.drop_finalizer(child.object, _HOLD)


@action
def gone_if_it_can(copy: Copy) -> None:
    """One that waits for its old children to go can never meet them."""
    if copy.run.attempt(
        "the samples have gone", lambda: "not yet" if any(map(copy.now, copy.subjects)) else None
    ):
        release_children(copy)
        waits.gone(copy)


@action
def collect_garbage(copy: Copy) -> None:
    """As the garbage collector does, some time later, with what was made for an owner that is being deleted."""
    copy.run.settle(window=copy.run.batch.stage.still * 2)
    waits.promise(copy, "remaking")
    for child in _owned(copy):
        if "deletionTimestamp" not in child.object["metadata"]:
            copy.kube.delete(child.object)
    waits.look(copy)
    release_children(copy)


def _owned(copy: Copy) -> list[Observed]:
    def is_owned(child: Observed) -> bool:
        return any(
            owner["uid"] in copy.uids for owner in child.object["metadata"].get("ownerReferences") or []
        )

    return list(filter(is_owned, copy.own_children()))


def _child(copy: Copy, name: str) -> Observed:
    stable = StableNames(copy.history)
    found = [child for child in copy.own_children() if name in ("", stable.of(child))]
    if not found:
        raise CannotApply(f"the operator makes no {name or 'lasting object'} for these samples")
    return found[0]
