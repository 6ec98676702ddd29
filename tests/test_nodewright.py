import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_spurconform.profiles.nodewright.text import mentioned
from pytest_spurconform.profiles.nodewright.warnings import occurrences
from pytest_spurconform.reference.operator.nodewright import model, status

NAMES = st.lists(st.text("ab-", max_size=3).map("n{}x".format), unique=True, max_size=6)
PACKAGE = {"version": "1.0.0", "image": "nothing"}


@settings(derandomize=True, deadline=None)
@given(NAMES, NAMES, st.sampled_from([", ", " ", "; ", '","']))
def test_mentioned_finds_whole_names_in_the_order_of_the_text(listed, others, separator):
    assert mentioned({*listed, *others}, f"held ({separator.join(listed)}).") == listed


def test_a_phase_inside_a_reason_is_not_a_mention():
    assert mentioned(["Running"], "NonInterruptPodsRunning") == []


def test_occurrences_count_the_repeats_of_both_event_apis():
    assert occurrences([{"count": 14}, {"series": {"count": 2}}, {"series": None}]) == 17


@pytest.mark.parametrize(
    ("operator", "values", "selected"),
    [
        ("In", ["a"], [True, False, False]),
        ("NotIn", ["a"], [False, True, True]),
        ("Exists", [], [True, True, False]),
        ("DoesNotExist", [], [False, False, True]),
    ],
)
def test_selector_expressions(operator, values, selected):
    selector = {"matchExpressions": [{"key": "k", "operator": operator, "values": values}]}
    objects = [{"metadata": {"labels": labels}} for labels in ({"k": "a"}, {"k": "b"}, {})]
    assert [model.selects(selector, obj) for obj in objects] == selected


@settings(derandomize=True, deadline=None)
@given(NAMES, st.integers(1, 4), st.data())
def test_slots_fill_the_budget_and_stay_with_their_nodes(names, count, data):
    holders = data.draw(st.permutations(names))[: data.draw(st.integers(0, count))]
    rollout = model.Rollout(
        {
            "metadata": {"name": "r", "uid": "u"},
            "spec": {"interruptionBudget": {"count": count}, "packages": {"p": PACKAGE}},
            "status": {"nodePriority": dict.fromkeys([*holders, "deleted"], "earlier")},
        }
    )

    slots = status.slots(rollout, [model.Host(rollout, {"metadata": {"name": name}}, []) for name in names])

    assert len(slots) == min(count, len(names))
    assert {name for name, since in slots.items() if since == "earlier"} == set(holders)
