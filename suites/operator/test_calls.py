"""One request goes wrong, at each place in turn."""

from pytest_spurconform import Operator, requirement

from . import FINALIZERS

CONCURRENCY = "https://kubernetes.io/docs/reference/using-api/api-concepts/#updates-to-existing-resources"
NO_UPDATE = "the operator sends no update that can conflict"
NO_CALL = "no two clean runs had a request in common"


@requirement("OP-12", source="NVIDIA/nodewright#582", edition=2)
def test_one_failed_call_leaves_no_trace(spur_operator: Operator) -> None:
    """One failed call, at each place, leaves no trace in the end."""
    faults = spur_operator.faults
    faults.expect_same_end(
        faults.at_each_call("error"),
        unless=NO_CALL,
        usually="the error is only logged, or the condition that reports it is never cleared. "
        "Return the error, and work out every condition on every pass.",
    )


@requirement("OP-13", source=FINALIZERS, edition=2)
def test_crash_after_each_write(spur_operator: Operator) -> None:
    """A crash or a lost reply after each write reaches the same end, with nothing made twice."""
    faults = spur_operator.faults
    faults.expect_same_end(
        faults.at_each_call("crash", "lost-reply"),
        unless=NO_CALL,
        usually="a step is known to be due only from memory, or from something that the step before has removed. "
        "Make each step safe to repeat, and record that all is done last.",
    )


@requirement("OP-14", source=CONCURRENCY, edition=2)
def test_conflict_is_retried(spur_operator: Operator) -> None:
    """A real conflict on each update is retried, and the other writer's edit survives."""
    faults = spur_operator.faults
    faults.expect_same_end(
        faults.at_each_call("conflict"),
        unless=NO_UPDATE,
        usually="after a 409 it gives up, or sends its old copy with a new version. Read the object again, and start over.",
    )


@requirement("OP-21", source=CONCURRENCY, feature="hides-conflicts", edition=2)
def test_conflict_is_no_alarm(spur_operator: Operator) -> None:
    """A routine conflict never shows to the user as a failure."""
    faults = spur_operator.faults
    faults.expect_no_alarm(
        faults.at_each_call("conflict"),
        unless=NO_UPDATE,
        usually="every error becomes a Warning or a condition. For a 409, only try again.",
    )
