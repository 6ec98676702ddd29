import pytest

pytestmark = pytest.mark.cluster

LAGGING_CACHE = """
import pytest


@pytest.mark.spur_profile("scheduler")
def test_refusal(scheduler, components, nodes):
    api, node = components["scheduler"].api, scheduler.add_node()
    api.drop_events(resource="pods", event="MODIFIED")
    scheduler.expect_caught_up(node)

    # It has not heard that the last pod is bound, so a change of the Node sets it placing that pod again.
    with api.hold(verb="get", resource="nodes") as asking:
        nodes.label(node, {"changed": "yes"})
        asking.wait_until_fired()
        refused = scheduler.create_pod_refused_once(node, kind="nodes")
    scheduler.expect_bound(refused, to=node)

    bindings = api.calls(subresource="binding")
    assert 409 in [call.code for call in bindings if call.facts["name"] != refused]
    assert [call.facts["name"] for call in bindings if call.faulted] == [refused]
"""


def test_repeated_binding_of_an_earlier_pod_does_not_use_up_the_refusal(pytester):
    pytester.makepyfile(test_own=LAGGING_CACHE)

    result = pytester.runpytest_subprocess(
        "--spur-target=reference", "--spur-cluster=local", "-m", "not conformance"
    )

    result.assert_outcomes(passed=1)


ANOTHER_RUN_STARTS = """
import pytest

from pytest_spurconform.cluster.simulation import node_pool


@pytest.mark.spur_profile("scheduler")
def test_node_stays(scheduler, kube):
    node = scheduler.add_node()

    node_pool.remove_leftovers(kube)

    assert kube.nodes.get(node)
"""


def test_run_that_starts_on_the_same_cluster_leaves_the_nodes_alone(pytester, on_shared_cluster):
    pytester.makepyfile(test_own=ANOTHER_RUN_STARTS)

    result = pytester.runpytest_subprocess("--spur-target=reference", "-m", "not conformance")

    result.assert_outcomes(passed=1)
