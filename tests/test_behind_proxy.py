"""Whole runs on a machine whose environment names an HTTP proxy."""

from pathlib import Path

import pytest
from servers import PROXY_VARIABLES, refusing_proxy

from pytest_spurconform._base.options import DEFAULT_VERSION
from pytest_spurconform.cluster.local import control_plane

PROJECT = Path(__file__).parent / "projects/behind_proxy"
pytestmark = pytest.mark.cluster


@pytest.fixture
def proxy(monkeypatch):
    with refusing_proxy() as (url, heads):
        for variable in PROXY_VARIABLES:
            monkeypatch.setenv(variable, url)
        for variable in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(variable, raising=False)
        yield url, heads


@pytest.fixture(scope="module", autouse=True)
def downloads():
    control_plane.find_binaries(DEFAULT_VERSION, None)  # those do go through a proxy


def test_requirements_pass_and_send_the_proxy_nothing(conform, proxy):
    result = conform("--spur-only=SPUR-2,SUB-1", "-n0")

    assert (result.outcomes["SPUR-2"], result.outcomes["SUB-1"]) == ("passed", "passed")
    assert proxy[1] == []


def test_component_uses_its_proxy_only_for_the_outside(pytester, proxy):
    url, heads = proxy
    test = pytester.makepyfile((PROJECT / "check_component.py").read_text())

    result = pytester.runpytest_subprocess(
        test, f"--spur-target={PROJECT}/target.yaml", f"--spur-var=proxy={url}"
    )

    result.assert_outcomes(passed=1)
    assert [head.split()[1] for head in heads] == ["outside.invalid:443"]
