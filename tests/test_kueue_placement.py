"""The reference's admission arithmetic."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_spurconform.reference.operator.kueue.placement import Flavor, Ledger, Pending

FLAVORS = {"tas": Flavor({"pool": "ours"}, ("rack", "host"))}


def node(rack, host, cpus, pool="ours", ready="True"):
    status = {"allocatable": {"cpu": cpus}, "conditions": [{"type": "Ready", "status": ready}]}
    return {"metadata": {"labels": {"pool": pool, "rack": rack, "host": host}}, "status": status}


def queue(cpus):
    flavor = {"name": "tas", "resources": [{"name": "cpu", "nominalQuota": cpus}]}
    return {"metadata": {"name": "queue"}, "spec": {"resourceGroups": [{"flavors": [flavor]}]}}


def workload(count, level="rack"):
    template = {"spec": {"containers": [{"resources": {"requests": {"cpu": "1000m"}}}]}}
    pod_set = {"name": "main", "count": count, "template": template, "topologyRequest": {"required": level}}
    return {"spec": {"podSets": [pod_set]}}


@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 6)), max_size=5),
    st.integers(0, 20),
    st.lists(st.integers(1, 6), max_size=6),
)
def test_workload_is_admitted_exactly_when_quota_and_one_rack_have_room(hosts, quota, counts):
    nodes = [node(rack, str(host), cpus) for host, (rack, cpus) in enumerate(hosts)]
    free = Counter({(rack, str(host)): cpus for host, (rack, cpus) in enumerate(hosts)})
    admitted, quota_left = [], quota
    for count in counts:
        ledger = Ledger(FLAVORS, nodes, admitted)
        room = max(sum(cpus for leaf, cpus in free.items() if leaf[0] == rack) for rack in "ab")
        if count > min(room, quota_left):
            with pytest.raises(Pending):
                ledger.admit(workload(count), queue(quota))
            continue
        admission = ledger.admit(workload(count), queue(quota))
        domains = admission["podSetAssignments"][0]["topologyAssignment"]["domains"]
        taken = Counter({tuple(domain["values"]): domain["count"] for domain in domains})
        assert taken.total() == count
        assert taken <= free
        assert len({rack for rack, _ in taken}) == 1
        free, quota_left = free - taken, quota_left - count
        admitted.append(workload(count) | {"status": {"admission": admission}})


@pytest.mark.parametrize(
    ("only", "level", "reason"),
    [
        (node("a", "1", 8, pool="theirs"), "rack", "no rack with room"),
        (node("a", "1", 8, ready="False"), "rack", "no rack with room"),
        (node("a", "1", 8), "zone", "no topology level zone"),
        (node("a", "1", 8), None, "only pod sets that require a topology level"),
    ],
)
def test_pending_workload_is_told_why(only, level, reason):
    with pytest.raises(Pending, match=reason):
        Ledger(FLAVORS, [only], []).admit(workload(1, level), queue(8))


def test_finished_workload_gives_back_what_it_held():
    nodes = [node("a", "1", 2)]
    admission = Ledger(FLAVORS, nodes, []).admit(workload(2), queue(2))
    status = {"admission": admission, "conditions": [{"type": "Finished", "status": "True"}]}

    assert (
        Ledger(FLAVORS, nodes, [workload(2) | {"status": status}]).admit(workload(2), queue(2)) == admission
    )
