"""Waits for what the operator owes."""

import re
import time

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.history.records import Json, Promise
from pytest_spurconform.kube.client import name_of
from pytest_spurconform.oracles import alarms, crashes, family, work
from pytest_spurconform.profiles.operator import readiness
from pytest_spurconform.profiles.operator.actions.registry import action
from pytest_spurconform.profiles.operator.copies import Copy
from pytest_spurconform.testing.objects import title_of

READY = "the samples are acted on and ready"
NOT_READY = "it never became ready"
_MOST_NAMED = 5
_LOST_FILE = re.compile(r"(?i)([\w./-]{1,200}: )?no such file or directory(: '[^']{1,200}')?")


@action
def ready(copy: Copy, what: str = READY, *, needs_work: bool = True, is_silent: bool = False) -> None:
    began = time.monotonic()

    def lack() -> str | None:
        problem = lack_of_readiness(copy, needs_work=needs_work)
        if problem and not copy.run.batch.stage.has_been_ready:
            _require_a_chance(copy, time.monotonic() - began)
        return problem

    copy.run.step(what, lack, is_silent=is_silent)


@action
def ready_if_it_can(copy: Copy) -> None:
    if copy.run.attempt("the operator has done what it will", lambda: lack_of_readiness(copy)):
        copy.run.recording.notes.append(NOT_READY)


@action
def gone(copy: Copy) -> None:
    def lack() -> str | None:
        left = list(filter(None, map(copy.now, copy.subjects)))
        return "\n".join(
            f"{title_of(obj)} is still there, with {_finalizers(obj)}" for obj in left[:_MOST_NAMED]
        )

    copy.run.step("the samples are gone", lack)


@action
def no_child_left(copy: Copy) -> None:
    def lack() -> str | None:
        left = sorted(
            set(
                map(
                    family.title, family.left_behind(copy.history, copy.made_at, copy.uids, copy.spec.retains)
                )
            )
        )
        return f"still there: {', '.join(left[:_MOST_NAMED])}" if left else None

    copy.run.step("no child is left", lack)
    for child in family.named_data(copy.history, copy.children(), copy.uids):
        copy.run.recording.warnings.append(f"{family.title(child)} may stay, since a sample's spec names it")


@action
def settle(copy: Copy) -> None:
    """The garbage collector takes a moment."""
    copy.run.settle(window=copy.run.batch.stage.still * 2)


@action
def let_finish(copy: Copy) -> None:
    copy.run.settle(window=copy.run.trailing_seconds)


@action
def look(copy: Copy, timing: str = "quiet") -> None:
    copy.run.pause(min(copy.trial.deployment.timings[one].seconds for one in (timing, "recovery")))


@action
def promise(copy: Copy, against: str) -> None:
    copy.history.append(Promise(time=time.monotonic(), against=against))  # type: ignore[arg-type]


def lack_of_readiness(copy: Copy, *, needs_work: bool = True) -> str | None:
    found = readings(copy)
    lacks = [
        f"{title_of(obj)} is not ready: {one.why}"
        for obj, one in found
        if one.state in ("not ready", "unclear")
    ]
    if needs_work and not has_worked(copy):
        names = ", ".join(map(title_of, copy.subjects[:_MOST_NAMED]))
        but = " but that it has seen the change" if work.has_written(copy.history, copy.changed_at) else ""
        lacks.insert(0, f"the operator wrote nothing for {names}{but}")
    # One that says nothing of itself, says both things, or has nothing to show for its word, is judged by its writes.
    if (
        lacks
        or _shows_a_failure(copy)
        or all(one.state == "silent" for _, one in found)
        or not copy.children()
    ):
        lacks += [f"its {call} was refused" for call in work.refused_writes(copy.history, copy.changed_at)]
    return "\n".join(lacks[:_MOST_NAMED]) or None


def readings(copy: Copy) -> list[tuple[Json, readiness.Reading]]:
    """Of the subjects, and of any other sample whose kind `ready` names."""
    given = copy.spec.ready
    by_kind = given if isinstance(given, dict) else {}
    found = []
    for obj in [*copy.subjects, *(one for one in copy.dependencies if one["kind"] in by_kind)]:
        now = copy.now(obj)
        expression = given if isinstance(given, str) else by_kind.get(obj["kind"])
        found.append(
            (obj, readiness.of(now, expression) if now else readiness.Reading("not ready", "it is gone"))
        )
    return found


def has_worked(copy: Copy) -> bool:
    return work.has_worked(
        copy.history, copy.changed_at, copy.subjects, copy.run.batch.stage.expected.not_compared
    )


def _require_a_chance(copy: Copy, seconds: float) -> None:
    """Raises if it is the set-up, and not the build, that keeps the samples from being seen to be ready."""
    deployment = copy.trial.deployment
    if seconds > deployment.timings["reaction"].seconds and (dialled := deployment.dialled_pods()):
        raise HarnessError(
            f"the operator dialled {', '.join(dialled[:_MOST_NAMED])}, and so cannot become ready where its pods "
            "are simulated. That is no fault of the build; run it from an image, with --spur-cluster kind"
        )
    if seconds < deployment.timings["settle"].seconds:
        return
    if simulation := deployment.context.simulation:
        simulation.require_images()
    found = readings(copy)
    _require_its_files(copy, [one.why for _, one in found])
    if any(one.state == "not ready" for _, one in found):
        _require_no_word_from_pods(copy)
        return
    for obj, one in found:
        if one.state == "unclear":
            raise HarnessError(
                f"cannot tell whether {obj['kind']} {name_of(obj)} is ready: {one.why}. Say in the target what ready is, "
                "as in `ready: condition=NAME` or `ready: jsonpath={.status.phase}=VALUE`"
            )
    if work.has_written(copy.history, copy.changed_at) and not (has_worked(copy) or copy.children()):
        raise HarnessError(
            "the operator only notes that it has seen the samples, so its work cannot be told from none. "
            "Give it samples and edits that change a child or the status"
        )
    if not work.calls(copy.history, copy.changed_at) and _logs_them_calmly(copy):
        raise HarnessError(
            "the operator has seen the samples, and neither writes anything nor complains. It may be waiting for "
            "a time of day or for other objects. Give it samples that it acts on at once"
        )


def _log(copy: Copy) -> list[str]:
    return [line for one in copy.trial.deployment.components.values() for line in one.log().splitlines()]


def _log_of_the_samples(copy: Copy) -> list[str]:
    return [line for line in _log(copy) if any(name_of(obj) in line for obj in copy.subjects)]


def _require_its_files(copy: Copy, reasons: list[str]) -> None:
    """On `local` the program runs without its image."""
    complaints = filter(crashes.is_complaint, _log_of_the_samples(copy))
    lost = _LOST_FILE.search("\n".join([*reasons, *complaints]))
    if lost and copy.trial.workloads.are_simulated:
        raise HarnessError(
            f"the operator looks for a file that only its image has: {lost[0]}. List it under the component's "
            "`files` if the path is relative; or else put it there, or run the image with --spur-cluster kind"
        )


def _logs_them_calmly(copy: Copy) -> bool:
    about = _log_of_the_samples(copy)
    has_complained = any(map(crashes.is_complaint, about)) or any(map(crashes.PANIC.search, _log(copy)))
    return bool(about) and not has_complained


def _require_no_word_from_pods(copy: Copy) -> None:
    """A pod with an account of its own may be meant to report to the API server, which a simulated one never does."""
    speaking = [pod for pod in copy.pods() if pod["spec"].get("serviceAccountName", "default") != "default"]
    has_failed = _shows_a_failure(copy) or work.refused_writes(copy.history, copy.changed_at)
    if speaking and copy.trial.workloads.are_simulated and not has_failed:
        raise HarnessError(
            f"{lack_of_readiness(copy)}. The operator may be waiting for word from pod {name_of(speaking[0])}, which "
            "has a ServiceAccount of its own but is simulated here; run it from an image, with --spur-cluster kind"
        )


def _shows_a_failure(copy: Copy) -> bool:
    return any(any(alarms.failures_of(copy.now(obj) or {})) for obj in copy.subjects)


def _finalizers(obj: Json) -> str:
    return ", ".join(obj["metadata"].get("finalizers", [])) or "no finalizer"
