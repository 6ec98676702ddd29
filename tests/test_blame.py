"""Which copy a crash in a batch is put down to."""

import random
from unittest.mock import MagicMock

import pytest
from runs import exits, panics

from pytest_spurconform.engine.blame import Blame


def after_turns(count):
    blame = Blame()
    runs = [MagicMock(heard_at=number, **{"recording.is_spoiled": False}) for number in range(count)]
    for run in runs:
        blame.begin_turn(run)
    return blame, runs


def crash_until_gone(blame, culprit):
    while not culprit.abandon.called:
        assert blame.suspect_of([panics()]) is blame.suspect_of([exits()])


def test_copy_that_the_build_last_dealt_with_is_suspected_however_early_its_turn_was():
    blame, runs = after_turns(20)
    runs[2].heard_at = 99

    crash_until_gone(blame, runs[2])

    assert [run for run in runs if run.abandon.called] == [runs[2]]


@pytest.mark.parametrize("seed", range(10))
def test_only_the_last_suspect_keeps_the_blame_and_the_others_are_run_again(seed):
    blame, runs = after_turns(8)
    culprit = random.Random(seed).choice(runs)
    culprit.heard_at = -1  # the build dies at it in silence

    crash_until_gone(blame, culprit)

    assert [run for run in runs if run.abandon.called and not run.recording.is_spoiled] == [culprit]


def test_exit_goes_with_its_panic_though_another_turn_began_in_between():
    blame, runs = after_turns(3)
    suspect = blame.suspect_of([panics()])
    blame.begin_turn(runs[0])

    assert blame.suspect_of([exits()]) is suspect


def test_crash_before_any_turn_has_no_suspect():
    assert Blame().suspect_of([exits()]) is None
