"""Specs and edits that are made from the CRD's schema."""

from pytest_spurconform import Operator, requirement
from pytest_spurconform.profiles.operator import generated
from pytest_spurconform.profiles.operator.cases import tries
from pytest_spurconform.profiles.operator.driver import CRASHES


@requirement("OP-22", source="OT-CONTAINER-KIT/redis-operator#294", edition=3)
@tries(generated.crashes, rides=False)
def test_no_admitted_spec_crashes_it(spur_operator: Operator) -> None:
    """No spec that the API server admits crashes the operator, or keeps the resource from being deleted."""
    unchecked = (
        "an optional field is read with no check. Check it, give it a default, or have the CRD require it."
    )
    spur_operator.expect(
        "it does not crash, and the resource can be deleted",
        *CRASHES,
        "step",
        usually={
            "panic": unchecked,
            "step": "the spec is checked before the deletion is. Look at the deletion first.",
        },
    )


@requirement("OP-23", source="wanaku-ai/wanaku#1033", edition=3)
@tries(generated.paths, rides=False)
def test_edit_ends_as_creation_does(spur_operator: Operator) -> None:
    """Editing to a spec ends as creating it does, and undoing the edit ends as at first."""
    spur_operator.expect(
        "an edited resource has the children of one that was made so",
        *CRASHES,
        "missing",
        "extra",
        "field",
        usually={
            "field": "the field is set only when the child is made, or is left out of the comparison. "
            "If it cannot change, refuse the edit in the CRD, a webhook or the status.",
            "extra": "a child is made when a feature is turned on, and not removed when it is turned off.",
        },
    )


@requirement("OP-24", source="humio/humio-operator#210", edition=3)
@tries(generated.mending, rides=False)
def test_mending_edit_is_carried_out(spur_operator: Operator) -> None:
    """After an edit that cannot work, the edit that mends it is carried out."""
    spur_operator.expect(
        "the pods are healthy again",
        "step",
        *CRASHES,
        usually={
            "step": "no change is made until every pod is ready. A StatefulSet with ordered pods waits likewise "
            "(kubernetes/kubernetes#67250), unless the operator deletes the broken pod."
        },
    )


@requirement("OP-25", source="rabbitmq/cluster-operator#968", feature="removes-metadata", edition=3)
@tries(generated.metadata, rides=False)
def test_removed_label_leaves_the_children(spur_operator: Operator) -> None:
    """A label or annotation that leaves the spec leaves the children."""
    spur_operator.expect(
        "no label or annotation is left over",
        "metadata",
        usually={
            "metadata": "the maps are merged. Use server-side apply, or remember which keys are the operator's."
        },
    )
