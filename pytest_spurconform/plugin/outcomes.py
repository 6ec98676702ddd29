"""What the exception that ended a test means for its requirement."""

import functools
import inspect
import itertools
import linecache
import sys
import traceback
from importlib.metadata import packages_distributions
from pathlib import Path
from types import FrameType

import pytest

from pytest_spurconform._base.errors import HarnessError, Nonconformance
from pytest_spurconform._base.paths import PACKAGE, SUITES
from pytest_spurconform.report import text
from pytest_spurconform.report.model import Attempt, Result
from pytest_spurconform.testing.requirement import NotApplicable


def is_judgement(error: BaseException, item: pytest.Item, when: str) -> bool:
    """Whether the test itself found fault with the build, and not the harness, a timer or another plugin."""
    if isinstance(error, Nonconformance):
        return when == "call" or (when == "setup" and error.blocked_by is not None)
    is_assertion = isinstance(error, AssertionError)
    is_fail = isinstance(error, pytest.fail.Exception) and not isinstance(error, pytest.xfail.Exception)
    if when != "call" or not (is_assertion or is_fail):
        return False
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if _files_of(item).isdisjoint(map(_file_of, frames)) or _comes_from_a_signal(frames):
        return False
    # A library asserts for its caller.
    callers = [frame for frame in frames if _is_test_code(frame, item) or _is_harness(frame)]
    return _is_test_code(callers[-1], item)


def judged(blank: Result, error: BaseException | None, item: pytest.Item, when: str) -> Result:
    result = blank.model_copy(update={"reason": None})
    if error is None:
        result.outcome = "passed"
    elif isinstance(error, NotApplicable):
        result.outcome = "not-applicable"
        result.reason = error.msg
        result.cannot_happen = True
    elif isinstance(error, pytest.skip.Exception | pytest.xfail.Exception):
        result.outcome = "skipped"
        result.reason = error.msg or "the test skipped itself"
    elif not is_judgement(error, item, when):
        result.outcome = "error"
        result.reason = _reason(error)
    elif isinstance(error, Nonconformance):
        result.outcome = "failed"
        result.expected = error.expected
        result.observed = error.observed
        result.blocked_by = error.blocked_by
    else:
        result.outcome = "failed"
        own = [place for place in traceback.walk_tb(error.__traceback__) if _is_test_code(place[0], item)]
        frame, line = own[-1]
        result.expected = linecache.getline(frame.f_code.co_filename, line).strip()
        result.observed = str(error)
    return result


def only_tried(blank: Result, ending: Result) -> Result:
    """The entry of an unclaimed requirement, with what it would have got if it were claimed."""
    attempt = Attempt(outcome=ending.outcome, detail=text.headline(ending) or None)
    return blank.model_copy(
        update={
            "tried": attempt,
            **{key: getattr(ending, key) for key in ("seconds", "findings", "recording", "remarks")},
        }
    )


def set_aside(report: pytest.TestReport, result: Result) -> None:
    """Has pytest count a test that was only tried as it would if it had not run."""
    is_teardown = report.when == "teardown"
    report.outcome = "passed" if is_teardown else "skipped"
    report.longrepr = None if is_teardown else (report.location[0], 0, f"Skipped: {result.reason}")


def _comes_from_a_signal(frames: list[FrameType]) -> bool:
    """A timer ends the test wherever it happens to be. Its handler is given the frame that it interrupts."""
    return any(
        value is interrupted
        for interrupted, handler in itertools.pairwise(frames)
        for value in handler.f_locals.values()
    )


def _is_test_code(frame: FrameType, item: pytest.Item) -> bool:
    """By what a module belongs to, and not by where it is installed."""
    if _file_of(frame) in _files_of(item) or _file_of(frame).is_relative_to(SUITES):
        return True
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    own = getattr(getattr(item, "module", None), "__name__", "").partition(".")[0]
    return not _is_harness(frame) and (package == own or package not in _libraries())


def _is_harness(frame: FrameType) -> bool:
    return _file_of(frame).is_relative_to(PACKAGE)


@functools.cache
def _libraries() -> set[str]:
    return {*sys.stdlib_module_names, *packages_distributions()}


def _file_of(frame: FrameType) -> Path:
    return Path(frame.f_code.co_filename).resolve()


def _files_of(item: pytest.Item) -> set[Path]:
    function = getattr(item, "function", None)
    defined_in = [inspect.getfile(inspect.unwrap(function))] if function else []
    return {Path(file).resolve() for file in [str(item.path), *defined_in]}


def _reason(error: BaseException) -> str:
    if isinstance(error, HarnessError):
        return str(error)
    if isinstance(error, pytest.fail.Exception):
        return f"the test was ended from outside: {error.msg}"
    return "".join(traceback.format_exception(error, limit=-4, chain=False))
