"""Takes the report folder for one run, and removes an earlier verdict so that it never stands for this one."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import pytest
from filelock import FileLock, Timeout

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.options import Options
from pytest_spurconform.report import files
from pytest_spurconform.sweep import summary

_RUNS_NO_TEST = (
    *("collectonly", "help", "version", "markers", "setupplan", "cacheshow"),
    *("showfixtures", "show_fixtures_per_test"),
)


def runs_tests(config: pytest.Config) -> bool:
    return not any(getattr(config.option, name, None) for name in _RUNS_NO_TEST)


def folder_of(config: pytest.Config, options: Options) -> Path:
    return config.invocation_params.dir / options.report_folder


def remove(config: pytest.Config, options: Options) -> None:
    folder = folder_of(config, options)
    held = contextlib.ExitStack()
    config.add_cleanup(held.close)
    try:
        held.enter_context(_taken(folder, "sweep" if options.is_sweep else "run"))
    except OSError as error:
        if options.report:  # otherwise the run may well have no report to write
            mend = "name a folder you can write"
            raise HarnessError(f"--spur-report {folder}: {error.strerror}; {mend}") from error
    (summary if options.is_sweep else files).clear(folder)


@contextlib.contextmanager
def _taken(folder: Path, kind: str) -> Iterator[None]:
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / f".spurconform-{kind}.lock"
    lock = FileLock(file)
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise HarnessError(
            f"another {kind} is using {folder}; wait for it, or give this one its own --spur-report"
        ) from error
    try:
        yield
    finally:
        file.unlink(missing_ok=True)
        lock.release()
        if is_new:
            with contextlib.suppress(OSError):  # it holds the report
                folder.rmdir()
