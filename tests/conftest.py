import os
from pathlib import Path

import pytest
import yaml

from pytest_spurconform._base.paths import cache_dir

# pytester moves HOME, which must not cost a second download.
os.environ.setdefault("SPURCONFORM_CACHE", str(cache_dir()))


def pytest_pycollect_makemodule():
    # Not at the top: a conformance run in a clone loads this file too, and hypothesis is slow to import.
    from hypothesis import settings

    settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
    settings.load_profile("seeded")


@pytest.fixture
def conform(pytester):
    """Runs the suites in an empty folder. The result also holds the report, if one was written."""

    def run(*arguments):
        result = pytester.runpytest_subprocess("-m", "conformance", "--spur-report=out", *arguments)
        file = Path("out/report.yaml")
        result.report = yaml.safe_load(file.read_text()) if file.exists() else None
        result.outcomes = {one["id"]: one["outcome"] for one in (result.report or {}).get("results", [])}
        result.text = "\n".join(result.outlines + result.errlines)
        assert "Traceback" not in result.text
        return result

    return run
