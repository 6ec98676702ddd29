"""An operator that needs a real pod runs on the local cluster as it ships."""

from pathlib import Path

import pytest

from pytest_spurconform.cluster.local import isolation

PROJECT = Path(__file__).parent / "projects/vendor_operator"


@pytest.mark.cluster
def test_an_operator_with_webhooks_fixed_paths_wildcard_ports_and_a_claim(pytester):
    if isolation.losses():
        pytest.skip(isolation.losses()[0])

    result = pytester.runpytest_subprocess(
        PROJECT / "check_widgets.py", f"--spur-target={PROJECT / 'target.yaml'}", "--spur-report=out"
    )

    result.assert_outcomes(passed=6)
    assert not any(Path(path).exists() for path in ("/etc/widgets", "/widget-data", "/tmp/serving-certs"))
