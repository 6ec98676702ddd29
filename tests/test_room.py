"""How many workers there are, and when each may work."""

import contextlib
import os

import pytest

from pytest_spurconform.run import room

pytestmark = pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="it reads Linux's own figures")
GIGABYTE = 10**9


@pytest.fixture
def machine(monkeypatch, tmp_path):
    def describe(cores, gigabytes, **limits):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(cores)))
        monkeypatch.setattr(os, "sysconf", {"SC_PAGE_SIZE": GIGABYTE, "SC_PHYS_PAGES": gigabytes}.get)
        monkeypatch.setattr(room, "_CGROUP", tmp_path)
        for name, limit in limits.items():
            (tmp_path / f"{name}.max").write_text(f"{limit}\n")

    return describe


@pytest.mark.parametrize(
    ("cores", "gigabytes", "limits", "busy", "most"),
    [
        (2, 24, {}, 4, 8),
        (2, 7, {}, 4, 6),
        (64, 256, {}, 8, 16),
        (1, 1, {}, 1, 1),
        (2, 24, {"cpu": "max 100000", "memory": "max"}, 4, 8),
        (64, 256, {"memory": 4 * GIGABYTE}, 3, 3),
        (64, 256, {"cpu": "150000 100000"}, 3, 3),
    ],
)
def test_workers_fit_the_machine_or_its_container(machine, cores, gigabytes, limits, busy, most):
    machine(cores, gigabytes, **limits)

    assert (room.busy_workers(), room.most_workers()) == (busy, most)


def test_only_a_worker_without_a_seat_waits_for_idle_cores(machine, monkeypatch, tmp_path):
    machine(1, 24)
    looks = [False, False, True]
    monkeypatch.setattr(room, "_has_free_cores", lambda: looks.pop(0))

    with room.turn(tmp_path), room.turn(tmp_path):
        assert len(looks) == 3
        with room.turn(tmp_path):
            assert looks == []


def test_on_a_machine_that_is_never_idle_a_worker_gets_the_next_free_seat(machine, monkeypatch, tmp_path):
    machine(1, 2)
    other = contextlib.ExitStack()
    other.enter_context(room.turn(tmp_path))
    looks = []

    def look():
        looks.append("busy")
        if len(looks) == 2:
            other.close()
        return False

    monkeypatch.setattr(room, "_has_free_cores", look)

    with room.turn(tmp_path):
        assert looks == ["busy", "busy"]


def test_on_a_busy_machine_an_extra_worker_waits_before_its_test_begins(pytester):
    pytester.makeconftest(
        """
        import time
        from pathlib import Path
        import pytest
        from pytest_spurconform.plugin import _compat, turns
        from pytest_spurconform.run import room

        room.busy_workers = lambda: 1
        room._has_free_cores = lambda: time.sleep(0.01)

        @pytest.hookimpl(tryfirst=True)
        def pytest_configure(config):
            if _compat.is_worker(config):
                config.pluginmanager.register(turns.OneForEachTest())
            else:
                turns.start_workers(config, 2)

        @pytest.hookimpl(wrapper=True)  # where pytest-timeout starts its clock
        def pytest_runtest_protocol(item):
            Path("seat").touch(exist_ok=False)
            result = yield
            Path("seat").rename(item.config.workerinput["workerid"])
            return result
    """
    )
    pytester.makepyfile(
        """
        import time
        import pytest

        @pytest.mark.parametrize("number", range(2))
        def test_alone(number):
            time.sleep(1)
    """
    )

    result = pytester.runpytest_subprocess()

    result.assert_outcomes(passed=2)
    assert len(list(pytester.path.glob("gw*"))) == 2
