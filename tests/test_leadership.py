"""The wait for a dead leader's Lease is cut short, and the build's deadline is not."""

from unittest.mock import MagicMock

import pytest

from pytest_spurconform import Leadership
from pytest_spurconform.kube.client import ApiError


@pytest.fixture
def spec():
    return {"holderIdentity": "dead", "leaseDurationSeconds": 15}


@pytest.fixture
def election(spec):
    component = MagicMock()
    component.context.kube.resource().get.return_value = {"metadata": {"resourceVersion": "7"}, "spec": spec}
    component.context.kube.patch.side_effect = lambda lease, patch: spec.update(patch["spec"])
    component.context.rulebook.waiter.wait_for.return_value = ["home/lock"]
    component.replicas = []
    return Leadership(component)


def test_lease_still_has_to_expire_and_an_elector_with_its_own_clock_keeps_its_time(election, spec):
    with election.expiring_soon():
        assert (spec["holderIdentity"], spec["leaseDurationSeconds"]) == ("dead", 1)
        assert election.duration.seconds == 15


@pytest.mark.parametrize(("written", "left"), [({}, 15), ({"leaseDurationSeconds": 20}, 20)])
def test_next_holder_is_not_left_with_the_short_term(election, spec, written, left):
    with election.expiring_soon():
        spec |= {"holderIdentity": "next", **written}

    assert (spec["holderIdentity"], spec["leaseDurationSeconds"]) == ("next", left)


@pytest.mark.parametrize("status", [404, 409])
def test_lease_that_has_gone_or_changed_hands_is_left_alone(election, spec, status):
    patch = election.component.context.kube.patch
    patch.side_effect = ApiError("a patch", status, "")

    with election.expiring_soon():
        assert patch.call_args.args[1]["metadata"] == {"resourceVersion": "7"}

    assert patch.call_count == 1
