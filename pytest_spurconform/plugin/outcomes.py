"""What the exception that ended a test means for its requirement."""

import inspect
import sysconfig
import traceback
from pathlib import Path

import pytest

from pytest_spurconform._base.errors import HarnessError, Nonconformance
from pytest_spurconform._base.paths import PACKAGE, SUITES
from pytest_spurconform.report import text
from pytest_spurconform.report.model import Attempt, Result
from pytest_spurconform.testing.requirement import NotApplicable

_PYTEST = Path(inspect.getfile(pytest.Config)).resolve().parents[1]
_LIBRARIES = [Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib", "platlib")]


def is_judgement(error: BaseException, item: pytest.Item, when: str) -> bool:
    """Whether the test itself found fault with the build, and not the harness, a timer or another plugin."""
    if isinstance(error, Nonconformance):
        return when == "call" or (when == "setup" and error.blocked_by is not None)
    is_assertion = isinstance(error, AssertionError)
    is_fail = isinstance(error, pytest.fail.Exception) and not isinstance(error, pytest.xfail.Exception)
    if when != "call" or not (is_assertion or is_fail):
        return False
    files = [Path(frame.f_code.co_filename).resolve() for frame, _ in traceback.walk_tb(error.__traceback__)]
    if _files_of(item).isdisjoint(files):
        return False
    for file in reversed(files):
        if _is_test_code(file, item):
            return True
        if file.is_relative_to(PACKAGE):
            return False
        # A library asserts for its caller, but a timer calls pytest.fail() wherever the test happens to be.
        if is_fail and not file.is_relative_to(_PYTEST):
            return False
    return False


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
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if _is_test_code(Path(frame.filename).resolve(), item)]
        result.expected = own[-1].line
        result.observed = str(error)
    return result


def only_tried(blank: Result, ending: Result) -> Result:
    """The entry of an unclaimed requirement, with what it would have got if it were claimed."""
    attempt = Attempt(outcome=ending.outcome, detail=text.headline(ending) or None)
    return blank.model_copy(update={"tried": attempt, "seconds": ending.seconds})


def set_aside(report: pytest.TestReport, result: Result) -> None:
    """Has pytest count a test that was only tried as it would if it had not run."""
    is_teardown = report.when == "teardown"
    report.outcome = "passed" if is_teardown else "skipped"
    report.longrepr = None if is_teardown else (report.location[0], 0, f"Skipped: {result.reason}")


def _is_test_code(file: Path, item: pytest.Item) -> bool:
    if file in _files_of(item) or file.is_relative_to(SUITES):
        return True
    return not any(map(file.is_relative_to, [PACKAGE, *_LIBRARIES]))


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
