import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_spurconform import ApiCall
from pytest_spurconform.profiles.nodewright.crd import mistakes_in
from pytest_spurconform.profiles.nodewright.custom_resource import is_empty_patch
from pytest_spurconform.profiles.nodewright.events import occurrences
from pytest_spurconform.profiles.nodewright.schema import differences
from pytest_spurconform.profiles.nodewright.text import mentioned
from pytest_spurconform.reference.operator.nodewright import model, status

NAMES = st.lists(st.text("ab-", max_size=3).map("n{}x".format), unique=True, max_size=6)
PACKAGE = {"version": "1.0.0", "image": "nothing"}
REASON = "NonInterruptPodsRunning"
PHASES_AND_REASON = f"Pending or Running pods hold a node, which is reported as {REASON}."


@settings(derandomize=True, deadline=None)
@given(NAMES, NAMES, st.sampled_from([", ", " ", "; ", '","']))
def test_mentioned_finds_whole_names_in_the_order_of_the_text(listed, others, separator):
    assert mentioned({*listed, *others}, f"held ({separator.join(listed)}).") == listed


def test_a_phase_inside_a_reason_is_not_a_mention():
    assert mentioned(["Running"], "NonInterruptPodsRunning") == []


@pytest.mark.parametrize(
    "sentence",
    [
        "They hold it indefinitely; spec.drainConfig.timeout does not\napply here.",
        "The hold is unbounded and the timeout never applies.",
        "The wait has no limit, and drainConfig.timeout counts from its end.",
        "drainConfig.timeout doesn't limit the wait.",
        "The wait is not bounded by drainConfig.timeout.",
        "drainConfig.timeout has no effect on it.",
        "The operator waits regardless of drainConfig.timeout.",
        "The wait is unlimited, even if drainConfig.timeout is set.",
        "drainConfig.timeout starts only after the last of them has ended.",
        "The wait is unbounded. drainConfig.timeout bounds the subsequent drain.",
        "There is no timeout.",
    ],
)
def test_a_description_may_say_in_its_own_words_that_the_timeout_does_not_apply(sentence):
    assert mistakes_in(f"{PHASES_AND_REASON} {sentence}", REASON, has_timeout=True) == []


@pytest.mark.parametrize(
    "sentence",
    [
        "Set drainConfig.timeout to bound the wait.",
        "They block indefinitely. Set drainConfig.timeout to bound the wait.",
        "They block indefinitely; use spec.drainConfig.timeout to limit this.",
        "They block indefinitely unless drainConfig.timeout is set.",
        "If drainConfig.timeout is not set, the wait is unbounded.",
        "Without drainConfig.timeout the wait has no limit.",
        "Set drainConfig.timeout so that the wait does not last for ever.",
        "The operator waits until drainConfig.timeout expires.",
        "The wait ends after drainConfig.timeout.",
        "drainConfig.timeout applies to this barrier.",
        "drainConfig.timeout also bounds the pre-drain wait.",
        "See drainConfig.timeout.",
        "",
    ],
)
def test_a_description_that_leaves_readers_trusting_the_timeout_is_refused(sentence):
    [mistake] = mistakes_in(f"{PHASES_AND_REASON} {sentence}", REASON, has_timeout=True)
    assert "timeout" in mistake


def test_a_crd_with_no_timeout_need_not_speak_of_one():
    assert mistakes_in(PHASES_AND_REASON, REASON, has_timeout=False) == []


@pytest.mark.parametrize("word", ["Pending", "Running", REASON])
def test_a_description_needs_both_phases_and_the_reason(word):
    description = PHASES_AND_REASON.replace(word, "some", 1)
    assert mistakes_in(description, REASON, has_timeout=False) == [f"it lacks {word}"]


def with_spec(**fields):
    return {"properties": {"spec": {"properties": fields}}}


@pytest.mark.parametrize(
    ("copy", "source", "told"),
    [
        ({}, {"serial": {}}, "it lacks .spec.serial"),
        ({"serial": {}}, {}, "it adds .spec.serial"),
        ({"a": {"default": False}}, {"a": {"default": True}}, ".spec.a has the default False, not True"),
        (
            {"a": {"items": {"enum": ["x"]}}},
            {"a": {"items": {"enum": ["x", "y"]}}},
            ".spec.a[] has the enum ['x'], not ['x', 'y']",
        ),
        (
            {"a": {"additionalProperties": {}}},
            {"a": {"additionalProperties": {"properties": {"description": {}}}}},
            "it lacks .spec.a.*.description",
        ),
        (
            {"podNonInterruptLabels": {"description": "Old."}},
            {"podNonInterruptLabels": {"description": "New."}},
            ".spec.podNonInterruptLabels has the description 'Old.', not 'New.'",
        ),
    ],
)
def test_a_stale_copy_of_the_crd_is_told_by_its_path(copy, source, told):
    assert list(differences(with_spec(**copy), with_spec(**source))) == [told]


def test_a_copy_of_the_crd_may_differ_in_order_wrapping_and_other_descriptions():
    copy = with_spec(
        a={"enum": [1, 2], "description": "Old."}, podNonInterruptLabels={"description": "A\nb."}
    )
    source = with_spec(
        podNonInterruptLabels={"description": "A b."}, a={"enum": [2, 1], "description": "New."}
    )
    assert list(differences(copy, source)) == []


@pytest.mark.parametrize(
    ("body", "version_after", "is_empty"),
    [
        ({}, "7", True),
        ({"status": {"nodeState": {"node-a": None}}}, "7", True),
        ({"metadata": {"resourceVersion": "7"}, "status": {}}, "7", True),
        ({"status": {"nodeState": {"node-a": None}}}, "8", False),
        ({"status": {"nodesInProgress": 0}}, "7", False),
        ({"status": {"conditions": []}}, "7", False),
        ([{"op": "replace", "path": "/status/status", "value": "waiting"}], "7", False),
        (None, "7", False),
    ],
)
def test_only_a_patch_with_no_value_and_no_effect_is_no_write(body, version_after, is_empty):
    facts = {"verb": "patch"}
    write = ApiCall(
        time=0, replica="operator", facts=facts, request=body, version_before="7", version_after=version_after
    )

    assert is_empty_patch(write) is is_empty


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
