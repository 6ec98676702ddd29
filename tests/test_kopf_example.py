import shutil
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[1] / "examples" / "kopf"
NEVER_FIRES = """
def test_fault_that_never_fires(components):
    components["operator"].api.fail(500, resource="secrets")
"""


@pytest.mark.cluster
def test_example_passes_and_a_fault_that_never_fires_is_an_error(pytester):
    shutil.copytree(EXAMPLE, pytester.path, dirs_exist_ok=True)
    pytester.makepyfile(test_vacuous=NEVER_FIRES)

    result = pytester.runpytest_subprocess()

    result.assert_outcomes(passed=7, errors=1)
    result.stdout.fnmatch_lines(["*a fault never fired*answers 500 to requests with resource=secrets*"])
