"""Which Nodes the reference scheduler lets a pod fit."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_spurconform.reference.controller.scheduler.fitting import fits, preference


def node(**spec):
    metadata = {"name": "a", "labels": {"zone": "east", "cores": "8"}}
    return {"metadata": metadata, "spec": spec, "status": {"allocatable": {"cpu": "2", "pods": "4"}}}


def pod(millicores=0, **spec):
    return {"spec": {"containers": [{"resources": {"requests": {"cpu": f"{millicores}m"}}}], **spec}}


@given(st.integers(1, 2500), st.lists(st.integers(0, 900), max_size=5))
def test_pod_fits_exactly_while_cpu_and_pod_slots_last(wanted, taken):
    has_room = wanted + sum(taken) <= 2000 and len(taken) < 4

    assert fits(pod(wanted), node(), [pod(amount) for amount in taken]) == has_room


@pytest.mark.parametrize(
    ("key", "operator", "values", "holds"),
    [
        ("zone", "In", ["east"], True),
        ("zone", "NotIn", ["east"], False),
        ("rack", "NotIn", ["one"], True),
        ("rack", "Exists", [], False),
        ("rack", "DoesNotExist", [], True),
        ("cores", "Gt", ["7"], True),
        ("cores", "Lt", ["8"], False),
        ("zone", "Gt", ["7"], False),
    ],
)
def test_node_affinity(key, operator, values, holds):
    term = {"matchExpressions": [{"key": key, "operator": operator, "values": values}]}
    wishes = {
        "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{}, term]},
        "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 30, "preference": term}],
    }
    choosy = pod(affinity={"nodeAffinity": wishes})

    assert (fits(choosy, node(), []), preference(choosy, node())) == (holds, 30 * holds)


@pytest.mark.parametrize(
    ("toleration", "holds"),
    [
        ({"operator": "Exists"}, True),
        ({"key": "gpu", "value": "yes"}, True),
        ({"key": "gpu", "value": "no"}, False),
        ({"key": "gpu", "operator": "Exists", "effect": "NoExecute"}, False),
    ],
)
def test_taints(toleration, holds):
    tainted = node(taints=[{"key": "gpu", "value": "yes", "effect": "NoSchedule"}])

    assert fits(pod(tolerations=[toleration]), tainted, []) == holds


def test_cordon_and_selector_keep_a_pod_away():
    assert not fits(pod(), node(unschedulable=True), [])
    assert not fits(pod(nodeSelector={"zone": "west"}), node(), [])
