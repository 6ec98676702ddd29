"""Making, finding and shrinking changes."""

from copy import deepcopy
from random import Random

import pytest

from pytest_spurconform.specs import Change, applied, changes_between, dotted, halves, value_at
from pytest_spurconform.specs.changes import as_text, leaves


def any_value(random, depth):
    shape = random.choice(["scalar", "list", "object", "object"] if depth else ["scalar"])
    if shape == "list":
        return [any_value(random, depth - 1) for _ in range(random.randrange(3))]
    if shape == "object":
        return {key: any_value(random, depth - 1) for key in random.sample("abcd", random.randrange(4))}
    return random.choice([0, 1, False, True, "", "x", None])


def test_the_changes_between_two_objects_turn_one_into_the_other():
    random = Random(1)
    for _ in range(500):
        a, b = ({"spec": any_value(random, 4)} for _ in range(2))
        before = deepcopy(a)

        assert as_text(applied(a, changes_between(a, b))) == as_text(b)
        assert a == before
        assert changes_between(a, before) == []


def test_absent_parents_are_added_but_not_for_a_removal():
    path = ("spec", "ports", 0, "name")

    assert applied({}, [Change(path, "web")]) == {"spec": {"ports": [{"name": "web"}]}}
    assert applied({}, [Change(path, None, True)]) == {}
    assert value_at({"spec": {"ports": []}}, path) is None
    assert dotted(path) == "spec.ports[0].name"


def shrunk(changes, shows):
    for rounds in range(50):
        trials = halves(changes)
        assert len(trials) <= 16
        smaller = next((trial for trial in trials if shows(applied({}, trial))), None)
        if smaller is None:
            return applied({}, changes), rounds
        changes = smaller
    pytest.fail("shrinking does not end")


def test_shrinking_finds_one_leaf_in_few_rounds():
    big = {f"f{i}": {"on": True, "ports": [1, 2], "tls": {"ca": "x", "key": "y"}} for i in range(20)}

    least, rounds = shrunk(changes_between({}, big), lambda obj: value_at(obj, ("f7", "tls", "key")))

    assert least == {"f7": {"tls": {"key": "y"}}}
    assert rounds <= 4


def test_shrinking_keeps_changes_that_only_show_together():
    changes = [Change((f"f{i}",), 1) for i in range(12)]

    least, _ = shrunk(changes, lambda obj: {"f2", "f9"} <= set(obj))

    assert least == {"f2": 1, "f9": 1}


def test_each_trial_of_one_change_holds_a_part_of_its_value():
    random = Random(2)
    for _ in range(200):
        value = any_value(random, 4)
        for (trial,) in halves([Change(("spec",), value)]):
            assert len(as_text(trial.value)) < len(as_text(value))
            assert len(list(leaves(trial.value))) <= len(list(leaves(value)))
