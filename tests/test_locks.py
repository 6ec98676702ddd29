"""Which Leases are freed when one of several replicas is killed."""

from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from histories import api, history

from pytest_spurconform.engine import locks


@pytest.mark.parametrize(("killed", "is_freed"), [("leader", True), ("follower", False)])
def test_only_the_holders_lease_is_freed_and_only_as_it_left_it(killed, is_freed):
    renewals = [
        api("update", "leases", "lock", replica=replica, holder=replica, time=time)
        for time, replica in enumerate(["follower", "leader", "leader"], 1)
    ]
    kube = MagicMock()
    component = SimpleNamespace(context=SimpleNamespace(kube=kube, history=history(*renewals)))

    locks.release_of(component, SimpleNamespace(name=killed), killed=2.5)

    freeing = {"metadata": {"resourceVersion": renewals[1].version_after}, "spec": {"holderIdentity": ""}}
    assert [call.args[1] for call in kube.patch.call_args_list] == [freeing] * is_freed
