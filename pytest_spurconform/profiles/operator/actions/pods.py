"""What befalls the operator's pods."""

from collections.abc import Sequence

from pytest_spurconform.history.records import Json
from pytest_spurconform.kube.client import is_true, name_of
from pytest_spurconform.oracles import objects
from pytest_spurconform.oracles.noise import StableNames, masked, without_names
from pytest_spurconform.profiles.operator.actions import user, waits
from pytest_spurconform.profiles.operator.actions.registry import action
from pytest_spurconform.profiles.operator.copies import CannotApply, Copy

STUCK_STATEFUL_SET = "its StatefulSet has the mended template, and waits for the broken pod to be deleted"
_OF_ONE_POD = ("nodeName", "hostname")


def template_of(pod: Json) -> str:
    """Its spec, without what tells the pods of one template apart."""
    fields = objects.fields_of(pod).items()
    parts = [
        (objects.dotted(path), values)
        for path, values in fields
        if path[0] == "spec" and path[1] not in _OF_ONE_POD
    ]
    own = [without_names(str(part)).replace(without_names(name_of(pod)), "") for part in parts]
    return "\n".join(sorted(own))


@action
def disturb_pod(copy: Copy, pod: str, how: str) -> None:
    """`how` is a method of `Workloads`."""
    stable = StableNames(copy.history)
    before = len(_ready(copy))
    chosen = next((one for one in copy.pods() if stable(name_of(one)) == pod), None)
    if not (chosen and getattr(copy.trial.workloads, how)(chosen)):
        raise CannotApply(f"pod {pod} is not running, or a disruption budget keeps it")

    def lack() -> str | None:
        now = copy.now(chosen)
        phase = f"is left {now['status']['phase']}" if now else "stays away"
        return f"pod {pod} {phase}" if len(_ready(copy)) < before else None

    copy.run.step("the pod is replaced", lack)


@action
def make_pods_unready(copy: Copy) -> None:
    def lack() -> str | None:
        if _ready(copy):
            return "its pods are still ready"
        claims = [one.why for _, one in waits.readings(copy) if one.state == "ready"]
        is_only_claim = len(claims) == len(copy.subjects)
        return f"it goes on saying {claims[0]}" if is_only_claim else None

    with copy.trial.workloads.unready(where=copy.holds, must_fire=False):
        copy.note("has each pod fail its readiness probe")
        copy.run.step("it stops saying ready", lack)
    copy.note("lets the pods be ready")
    waits.ready(copy, "it says ready again", needs_work=False)


@action
def break_and_mend(copy: Copy, of: str, changes: Sequence[Json], base: Sequence[Json] = ()) -> None:
    """The pods that the edit brings crash. Where pods really run, the edit must break them itself."""
    before = len(_ready(copy))
    good = set(map(template_of, copy.pods()))
    bad: set[str] = set()

    def is_broken(pod: Json) -> bool:
        return copy.holds(pod) and (template_of(pod) in bad if bad else template_of(pod) not in good)

    def broken() -> list[Json]:
        return [pod for pod in copy.pods() if is_broken(pod) and not is_true(pod, "Ready")]

    def lack() -> str | None:
        if len(_ready(copy)) >= before and not broken():
            return waits.lack_of_readiness(copy, needs_work=False)
        if any(_is_left_by_its_stateful_set(copy, pod) for pod in broken()):
            return STUCK_STATEFUL_SET
        return (
            f"pod {masked(name_of(broken()[0]))} is left with the broken spec"
            if broken()
            else "a pod is lacking"
        )

    copy.trial.workloads.crash(where=is_broken, must_fire=False)
    user.change(copy, of, [*base, *changes])
    if copy.run.attempt("a pod is broken", lambda: None if broken() else "none is"):
        raise CannotApply("no edit brought a pod that fails")
    copy.run.settle(window=copy.run.batch.stage.quiet)
    bad |= set(map(template_of, broken()))
    user.change(copy, of, base)
    copy.run.step("the edit that mends it is carried out", lack)


def _ready(copy: Copy) -> list[Json]:
    return [pod for pod in copy.pods() if is_true(pod, "Ready")]


def _is_left_by_its_stateful_set(copy: Copy, pod: Json) -> bool:
    revision = pod["metadata"].get("labels", {}).get("controller-revision-hash")
    owners = {owner["uid"] for owner in pod["metadata"].get("ownerReferences") or []}
    sets = [child.object for child in copy.children() if child.kind == "StatefulSet" and child.uid in owners]
    return any(one["status"].get("updateRevision") != revision for one in sets)
