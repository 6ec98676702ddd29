"""What every operator owes with no fault at all."""

from pytest_spurconform import Operator, requirement

from . import FINALIZERS

CONTROLLERS = "https://kubernetes.io/docs/concepts/architecture/controller/"
RBAC = "https://kubernetes.io/docs/reference/access-authn-authz/rbac/"
NODEWRIGHT = "NVIDIA/nodewright#582"


@requirement("OP-1", source=CONTROLLERS, edition=2)
def test_samples_become_ready(spur_operator: Operator) -> None:
    """The samples and each edit are acted on, and become ready."""
    samples = spur_operator.samples()

    samples.create()
    samples.expect_ready()
    for edit in samples.edits:
        samples.apply(edit)
        samples.expect_ready(f"the edit in {edit.file} is acted on, and the samples are ready")


@requirement("OP-2", source=NODEWRIGHT, edition=2)
def test_nothing_flaps_at_rest(spur_operator: Operator) -> None:
    """At rest, nothing flaps and no write feeds the next."""
    spur_operator.faults.expect_none_without_a_fault(
        "things come to rest",
        "restless",
        usually="each pass writes a time, a counter or a list in a new order, and that write starts the next pass. "
        "Write only what has changed.",
    )


@requirement("OP-3", source=NODEWRIGHT, edition=2)
def test_events_do_not_pile_up_at_rest(spur_operator: Operator) -> None:
    """At rest, Events do not pile up."""
    spur_operator.faults.expect_none_without_a_fault(
        "no Events come at rest",
        "piling",
        usually="an Event is posted on every pass. Post it when the state changes.",
    )


@requirement("OP-9", source=NODEWRIGHT, edition=2)
def test_namesake_in_another_namespace_is_kept_apart(spur_operator: Operator) -> None:
    """A namesake in another namespace gets its own children, and leaves the first one's alone."""
    samples = spur_operator.ready_samples()
    children = spur_operator.children_of(samples)

    namesakes, namespace = spur_operator.create_namesakes_of(samples)
    children.expect_the_like_in(namespace)
    with samples.trial.judge.prerequisite("OP-1"):
        namesakes.wait_until_ready()
    with samples.trial.judge.prerequisite("OP-10"):
        namesakes.delete()
        namesakes.wait_until_gone()

    children.expect_untouched(
        usually="a name, a map's key or a label selector leaves out the namespace. Put it in."
    )


@requirement("OP-10", source=FINALIZERS, edition=2)
def test_deletion_leaves_nothing(spur_operator: Operator) -> None:
    """Deletion finishes, and leaves no child but those in `retains`."""
    samples = spur_operator.ready_samples()
    children = spur_operator.children_of(samples)

    samples.delete()

    samples.expect_gone()
    children.expect_gone(
        usually="the child has no owner, and no finalizer removes it. "
        "If it is meant to stay, list its kind under `retains` in the target."
    )


@requirement("OP-11", source=FINALIZERS, edition=2)
def test_deletion_finishes_without_its_dependencies(spur_operator: Operator) -> None:
    """Deletion also finishes when what the sample depends on goes first, as in a namespace's deletion."""
    spur_operator.require_working_deletion()
    samples = spur_operator.ready_samples()

    spur_operator.delete_dependencies_first(samples)

    samples.expect_gone(
        usually="the finalizer reads or makes an object in a namespace that is being emptied. "
        "Take NotFound and Forbidden there as done."
    )


@requirement("OP-16", source=RBAC, edition=2)
def test_no_crash_and_no_missing_permission(spur_operator: Operator) -> None:
    """With no fault, it never crashes, and is never refused a permission that it needs."""
    spur_operator.faults.expect_none_without_a_fault(
        "it does not crash", "panic", "exit", usually="a nil or an unhandled error; the log has the stack."
    )
    samples = spur_operator.ready_samples(on_new_pods=True)
    for edit in samples.edits:
        samples.apply(edit)
        samples.wait_until_ready()
    samples.delete()

    spur_operator.expect_no_refusal(usually="the role in the manifests is older than the code. Add the rule.")
