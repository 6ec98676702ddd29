"""One request goes wrong, at each injection point."""

from pytest_spurconform import Operator, requirement
from pytest_spurconform.profiles.operator.cases import at_each_call, tries
from pytest_spurconform.profiles.operator.driver import ANYTHING

from . import FINALIZERS, SAME_END

CONCURRENCY = "https://kubernetes.io/docs/reference/using-api/api-concepts/#updates-to-existing-resources"
NO_CALL = "no two baselines had a request in common"
conflicts = at_each_call("conflict", unless="the operator sends no update that can conflict")


@requirement("OP-12", source="NVIDIA/nodewright#582", edition=2)
@tries(at_each_call("error", unless=NO_CALL))
def test_one_failed_call_leaves_no_trace(spur_operator: Operator) -> None:
    """One failed call, at each injection point, leaves no trace in the end."""
    spur_operator.expect(
        SAME_END,
        *ANYTHING,
        usually={
            "missing": "the error is only logged. Return it, so that the work is tried again.",
            "field": "what reports the error is never cleared, or the step is not repeated. "
            "Work out every condition on every pass.",
        },
    )


@requirement("OP-13", source=FINALIZERS, edition=2)
@tries(at_each_call("crash", "lost-reply", unless=NO_CALL))
def test_crash_after_each_write(spur_operator: Operator) -> None:
    """A crash or a lost reply after each write reaches the same end, with nothing made twice."""
    forgotten = (
        "a step is known to be due only from memory, or from something that the step before has removed."
    )
    spur_operator.expect(
        SAME_END,
        *ANYTHING,
        usually={
            "extra": "a create is repeated with a new name, or all is recorded as done too soon. "
            "Make each step safe to repeat, and record that all is done last.",
            "missing": forgotten,
            "field": forgotten,
        },
    )


@requirement("OP-14", source=CONCURRENCY, edition=2)
@tries(conflicts)
def test_conflict_is_retried(spur_operator: Operator) -> None:
    """A real conflict on each update is retried, and the other writer's edit survives."""
    spur_operator.expect(
        SAME_END,
        *ANYTHING,
        usually={
            "overwritten": "after a 409 it sends its old copy with a new version. Read the object again, and start over.",
            "field": "after a 409 it gives up. Read the object again, and start over.",
        },
    )


@requirement("OP-21", source=CONCURRENCY, feature="hides-conflicts", edition=2)
@tries(conflicts, rides=False)
def test_conflict_is_no_alarm(spur_operator: Operator) -> None:
    """A routine conflict never shows to the user as a failure."""
    spur_operator.expect(
        "the user is shown no failure",
        "alarm",
        usually={"alarm": "every error becomes a Warning or a condition. For a 409, only try again."},
    )
