"""What a user does with the samples."""

import contextlib
import json
from collections.abc import Iterator, Sequence

from pytest_spurconform._base.errors import BadSample, unknown
from pytest_spurconform.history.records import Json
from pytest_spurconform.oracles import objects
from pytest_spurconform.profiles.operator.actions import waits
from pytest_spurconform.profiles.operator.actions.registry import action
from pytest_spurconform.profiles.operator.copies import CannotApply, Copy, watched_namespaces
from pytest_spurconform.profiles.operator.samples import identity, pause_patch, with_changes
from pytest_spurconform.testing.objects import title_of

_SECONDS_A_LOOK = 0.05


@action
def create(
    copy: Copy, of: str = "", changes: Sequence[Json] = (), needs: Sequence[str] = (), without: str = ""
) -> None:
    """Makes those that are not there. `of` names the sample that gets the changes, as `Kind name`."""
    wanted = [_changed(copy, of, changes) if title_of(obj) == of else obj for obj in copy.files.objects]
    wanted += [obj for obj in copy.files.examples if title_of(obj) in needs]
    lacking = {identity(obj): obj for obj in reversed(wanted) if identity(obj) not in copy.applied}
    with _refusal_is_no_fault(bool(of or without or copy.made_at)):
        copy.apply([obj for obj in reversed(lacking.values()) if title_of(obj) != without])


@action
def edit(copy: Copy, number: int) -> None:
    chosen = copy.files.edits[number - 1]
    copy.apply(chosen.objects, f"in {chosen.file}, the edit of")


@action
def change(copy: Copy, of: str, changes: Sequence[Json] = ()) -> None:
    """Edits a sample into what it is with those changes, and so with none, back."""
    with _refusal_is_no_fault(True):
        copy.apply([_changed(copy, of, changes)])


@action
def delete(copy: Copy, policy: str = "Background") -> None:
    copy.delete(policy)


@action
def until_it_begins(copy: Copy) -> None:
    """Returns at the operator's first work on the last change, with no wait for things to settle."""
    for _ in range(int(copy.trial.deployment.timings["reaction"].seconds / _SECONDS_A_LOOK)):
        if copy.run.changed_at > copy.changed_at and waits.has_worked(copy):
            return
        copy.run.pause(_SECONDS_A_LOOK)


@action
def delete_dependencies(copy: Copy) -> None:
    """With their namespace, if it is theirs alone."""
    if not (copy.dependencies or copy.own_namespace):
        raise CannotApply("the samples depend on nothing, and have no namespace to themselves")
    for obj in copy.dependencies:
        copy.kube.delete(obj)
        copy.note(f"deletes {title_of(obj)}")
    if copy.own_namespace:
        _delete_namespace(copy, copy.own_namespace)


@action
def delete_namespace(copy: Copy) -> None:
    if not copy.own_namespace:
        raise CannotApply("the samples have no namespace to themselves")
    _delete_namespace(copy, copy.own_namespace)
    # Kubernetes waits some seconds before it empties a namespace.
    for _ in range(int(copy.trial.deployment.timings["startup"].seconds)):
        if all("deletionTimestamp" in obj["metadata"] for obj in filter(None, map(copy.now, copy.subjects))):
            return
        copy.run.pause(1)


@action
def live_beside_others(copy: Copy) -> None:
    """Resources of the same names are made in another namespace, and deleted."""
    if not copy.homes:
        raise CannotApply("the samples' kinds have no namespace")
    if watched := watched_namespaces(copy.history, copy.files, copy.trial.deployment):
        raise CannotApply(f"the operator watches only {', '.join(watched)}")
    others = Copy(copy.run, copy.files, copy.spec, "own namespace", copy.run.batch.add_scope(copy.run))
    wanted = {
        child.kind for child in copy.own_children() if child.object["metadata"].get("namespace") in copy.homes
    }

    def lack() -> str | None:
        there = [
            one
            for one in objects.alive(copy.history)
            if one.object["metadata"].get("namespace") in others.homes
        ]
        if lacking := sorted(wanted - {one.kind for one in there}):
            return f"the first samples have a {', '.join(lacking)}, and those of the same names have none"
        return waits.lack_of_readiness(others)

    try:
        others.apply(copy.files.objects)
    except BadSample as refusal:
        raise CannotApply(
            f"the operator admits no second resource of a name: {refusal.__cause__}"
        ) from refusal
    what = "resources of the same names get children of their own"
    if not _shares_something(copy):
        copy.run.step(what, lack)
    elif problem := copy.run.attempt(what, lack):
        why = "both name one cluster-wide object, which may serve only one of them"
        copy.run.recording.warnings.append(f"not judged, since {why}: {problem}")
    others.delete()
    waits.gone(others)


def _shares_something(copy: Copy) -> bool:
    """A sample with no namespace, or such a child whose name a spec spells out."""
    specs = json.dumps([obj.get("spec") for obj in copy.subjects])
    named = [child.object for child in copy.own_children() if json.dumps(child.name) in specs]
    return any("namespace" not in obj["metadata"] for obj in [*copy.subjects, *named])


@action
def pause_in_mid_work(copy: Copy, component: str, verb: str, resource: str) -> None:
    """The samples are made, and paused while that call of the operator's is under way."""
    match: Json = {"verb": verb, "resource": resource}
    with copy.trial.deployment[component].api.hold(**match) as hold:
        create(copy)
        hold.wait_until_fired(within=copy.trial.deployment.timings["settle"])
        set_pause(copy, is_on=True)
    copy.run.settle(window=copy.run.batch.stage.quiet)


@action
def set_pause(copy: Copy, *, is_on: bool) -> None:
    with copy.changing():
        for obj in copy.subjects:
            with copy.explaining_refusal(f"the target's `pause` of {title_of(obj)}"):
                copy.patch(obj, pause_patch(copy.spec.pause or "", is_on=is_on))


def _changed(copy: Copy, of: str, changes: Sequence[Json]) -> Json:
    samples = {title_of(obj): obj for obj in copy.files.objects}
    if of not in samples:
        raise unknown("sample", of, samples)
    return with_changes(samples[of], changes)


def _delete_namespace(copy: Copy, name: str) -> None:
    copy.kube.delete({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
    copy.note(f"deletes Namespace {name}")


@contextlib.contextmanager
def _refusal_is_no_fault(is_our_idea: bool) -> Iterator[None]:
    """The API server and the operator's webhooks say what is valid."""
    try:
        yield
    except BadSample as refusal:
        if not is_our_idea:
            raise
        raise CannotApply(f"{REFUSED}: {refusal.__cause__}") from refusal


REFUSED = "it is refused"
