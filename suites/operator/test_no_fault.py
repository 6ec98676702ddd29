"""What every operator owes with no fault at all."""

from pytest_spurconform import Operator, requirement
from pytest_spurconform.profiles.operator import cases, scenarios
from pytest_spurconform.profiles.operator.cases import tries, with_no_fault
from pytest_spurconform.profiles.operator.driver import CRASHES

from . import FINALIZERS

CONTROLLERS = "https://kubernetes.io/docs/concepts/architecture/controller/"
RBAC = "https://kubernetes.io/docs/reference/access-authn-authz/rbac/"
NODEWRIGHT = "NVIDIA/nodewright#582"


@requirement("OP-1", source=CONTROLLERS, edition=2)
@tries(cases.readiness)
def test_samples_become_ready(spur_operator: Operator) -> None:
    """The samples and each edit are acted on, become ready, and stay so."""
    spur_operator.expect("the samples are acted on and ready", "step", usually={})


@requirement("OP-2", source=NODEWRIGHT, edition=2)
@tries(cases.quiet_life)
def test_nothing_flaps_at_rest(spur_operator: Operator) -> None:
    """With nothing to do, nothing flaps and no write feeds the next."""
    spur_operator.expect(
        "things settle",
        "restless",
        usually={
            "restless": "each pass writes a time, a counter or a list in a new order, and that write starts the "
            "next pass. Write only what has changed."
        },
    )


@requirement("OP-3", source=NODEWRIGHT, edition=2)
@tries(cases.quiet_life)
def test_events_do_not_pile_up_at_rest(spur_operator: Operator) -> None:
    """With nothing to do, Events do not pile up."""
    spur_operator.expect(
        "no Events come once things have settled",
        "piling",
        usually={"piling": "an Event is posted on every pass. Post it when the state changes."},
    )


@requirement("OP-9", source=NODEWRIGHT, edition=2)
@tries(with_no_fault(scenarios.SAME_NAMES, after=scenarios.DELETION))
def test_namesake_in_another_namespace_is_kept_apart(spur_operator: Operator) -> None:
    """A resource of the same name in another namespace gets its own children, and leaves the first one's alone."""
    mixed_up = "a name, a map's key or a label selector leaves out the namespace. Put it in."
    spur_operator.expect("each has children of its own", "step", "touched", usually={"touched": mixed_up})


@requirement("OP-10", source=FINALIZERS, edition=2)
@tries(cases.leftovers)
def test_deletion_leaves_nothing(spur_operator: Operator) -> None:
    """Deletion finishes, and leaves no child but those in `retains`."""
    spur_operator.expect(
        "the samples and their children are gone",
        "step",
        usually={
            "step": "the finalizer waits for something that never comes, or a child has no owner. "
            "If a child is meant to stay, list its kind under `retains` in the target."
        },
    )


@requirement("OP-11", source=FINALIZERS, edition=2)
@tries(with_no_fault(scenarios.DEPENDENCIES_GO_FIRST, after=scenarios.DELETION))
def test_deletion_finishes_without_its_dependencies(spur_operator: Operator) -> None:
    """Deletion also finishes when what the sample depends on goes first, as in a namespace's deletion."""
    spur_operator.expect(
        "the samples are gone",
        "step",
        *CRASHES,
        usually={
            "step": "the finalizer reads or makes an object in a namespace that is being emptied. "
            "Take NotFound and Forbidden there as done."
        },
    )


@requirement("OP-16", source=RBAC, edition=2)
@tries(cases.quiet_life)
def test_no_crash_and_no_missing_permission(spur_operator: Operator) -> None:
    """With no fault, it never crashes, and is never refused a permission that it needs."""
    spur_operator.expect(
        "it does not crash, and is refused nothing that it needs",
        *CRASHES,
        "forbidden",
        usually={"forbidden": "the role in the manifests is older than the code. Add the rule."},
    )
