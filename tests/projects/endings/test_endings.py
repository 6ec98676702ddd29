"""Requirements that end in every way. None needs a cluster. Each title is the outcome that it must get."""

import time
from unittest import mock

import pytest

from pytest_spurconform import Nonconformance, requirement
from pytest_spurconform.faults.link import Link


def case(number, **more):
    return requirement(f"END-{number}", source="here", **more)


@case(1)
def test_passes():
    """passed"""


@case(2)
def test_asserts():
    """failed"""
    assert 1 == 2


@case(3)
def test_library_asserts_for_it():
    """failed"""
    mock.Mock().assert_called()


@case(4)
def test_calls_fail():
    """failed"""
    pytest.fail("no good")


@case(5)
def test_harness_asserts():
    """error"""
    Link._decode(mock.Mock(_contract=None), "", "", "")


@case(6)
@pytest.mark.timeout(0.1, func_only=True)
def test_timer_ends_it():
    """error"""
    time.sleep(60)


@case(7)
def test_plugin_asserts():
    """error"""


@case(8)
def test_plugin_overrules():
    """error"""


@case(9)
@pytest.mark.xfail
def test_expected_to_fail():
    """failed"""
    raise Nonconformance("rain", "sun")


@case(10)
@pytest.mark.xfail(strict=True)
def test_passes_though_expected_to_fail():
    """passed"""


@case(11)
def test_gives_up():
    """skipped"""
    pytest.xfail("not today")


@pytest.fixture
def lacking():
    failure = Nonconformance("rain", "sun")
    failure.blocked_by = "END-2"
    raise failure


@case(12)
def test_prerequisite_is_missing_in_a_fixture(lacking):
    """failed"""


@pytest.fixture
def broken():
    assert 1 == 2


@case(13)
def test_fixture_asserts(broken):
    """error"""


@case(14, feature="backups")
def test_claimed():
    """passed"""
