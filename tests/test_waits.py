"""Whose fault it is that a sample is not ready."""

from unittest.mock import DEFAULT, MagicMock, patch

import pytest
from histories import api, history, seen

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.timings import Timings
from pytest_spurconform.profiles.operator.actions import user, waits
from pytest_spurconform.profiles.operator.copies import Copy


def copy_with(status, *calls, account="default", is_simulated=True):
    sample = seen(status=status).object
    pod = seen("Pod", "db-0", spec={"serviceAccountName": account}).object
    records = [api("create", "statefulsets", "db", time=2), *calls]
    copy = MagicMock(subjects=[sample], dependencies=[], history=history(*records), changed_at=1)
    copy.configure_mock(**{"now.return_value": sample, "pods.return_value": [pod], "spec.ready": None})
    copy.trial.workloads.are_simulated = is_simulated
    copy.trial.deployment.timings = Timings({"reaction": 0, "settle": 0})
    copy.trial.deployment.dialled_pods.return_value = []
    copy.run.batch.stage.has_been_ready = False
    copy.run.batch.stage.expected.not_compared = []
    return copy


def lack_of(copy):
    waits.ready(copy, needs_work=False)
    return copy.run.step.call_args.args[1]()


def conditions(**states):
    return {"conditions": [{"type": type, "status": status} for type, status in states.items()]}


def test_build_that_may_await_word_from_a_simulated_pod_is_not_blamed():
    with pytest.raises(HarnessError, match=r"phase is Pending.*word from pod db-0.*--spur-cluster kind"):
        lack_of(copy_with({"phase": "Pending"}, account="agent"))


@pytest.mark.parametrize(
    "copy",
    [
        copy_with({"phase": "Pending"}),
        copy_with({"phase": "Pending"}, account="agent", is_simulated=False),
        copy_with({"phase": "Failed"}, account="agent"),
        copy_with({"phase": "Pending"}, api("create", "services", "db", code=422, time=3), account="agent"),
    ],
)
def test_any_other_that_is_not_ready_is(copy):
    assert "is not ready" in lack_of(copy)


@pytest.mark.parametrize(("degraded", "is_ready"), [("True", False), ("False", True)])
def test_status_that_says_both_ready_and_failed_is_judged_by_the_writes(degraded, is_ready):
    refused = api("create", "services", "db", code=422, time=3)

    lack = lack_of(copy_with(conditions(Available="True", Degraded=degraded), refused))

    assert (lack is None) == is_ready


@pytest.mark.parametrize(("spec", "is_owed"), [({"class": "fast"}, False), ({"class": "slow"}, True)])
def test_namesake_is_owed_no_children_if_both_name_one_cluster_wide_child(spec, is_owed):
    copy = copy_with({})
    copy.subjects = [{"metadata": {"name": "db", "namespace": "a"}, "spec": spec}]
    child = seen("IngressClass", "fast")
    child.object["metadata"].pop("namespace", None)
    copy.own_children.return_value = [child]

    with patch.multiple(user, Copy=DEFAULT, waits=DEFAULT, watched_namespaces=lambda *_: []):
        user.live_beside_others(copy)

    assert (copy.run.step.called, copy.run.attempt.called) == (is_owed, not is_owed)


def test_deletion_names_the_version_until_there_is_a_finalizer():
    bare = seen().object
    held = seen(metadata={"finalizers": ["example.com/a"]}).object
    copy = MagicMock(**{"kube.refresh.side_effect": [bare, held]})

    Copy._delete(copy, bare, "Background")

    versions = [call.kwargs.get("version") for call in copy.kube.delete.call_args_list]
    assert versions == [bare["metadata"]["resourceVersion"], None]
