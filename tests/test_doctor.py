from pathlib import Path

import pytest

from pytest_spurconform import cli
from pytest_spurconform._base.options import DEFAULT_VERSION
from pytest_spurconform.cluster.local import control_plane, isolation

PROJECTS = Path(__file__).parent / "projects"
pytestmark = pytest.mark.cluster
OBSTACLES = [
    "does not serve Route in route.openshift.io/v1; add its CRD to `crds`, or write `omit: [Route/web]`",
    "route peer leads to the port grpc of component guarded, which has none such",
    "unknown component in route typo: 'operater'; did you mean 'operator'?",
    "behind which nothing would run",
    "ConfigMap/unquoted would be refused",
    "needs the program no-such-program",
    "asks the port health",
    "needs ServiceAccount/absent",
    "needs Secret/absent",
    "needs the key absent of ConfigMap/settings",
    "omit: [Container/helper]",
    'violates PodSecurity "restricted',
]


@pytest.fixture(scope="module", autouse=True)
def downloads():
    control_plane.find_binaries(DEFAULT_VERSION, None)


def test_every_obstacle_is_listed_at_once(capsys):
    assert cli.main(["doctor", f"--spur-target={PROJECTS}/cannot_start/target.yaml"]) == 1

    lines = capsys.readouterr().out.splitlines()
    problems = [line for line in lines if line.startswith("PROBLEM  custom")]
    assert len(problems) == len(OBSTACLES), problems
    for obstacle, problem in zip(OBSTACLES, problems, strict=True):
        assert obstacle in problem
    assert any("ServiceMonitor/metrics is left out" in line for line in lines)


def test_chart_that_can_start_is_ready(capsys):
    status = cli.main(["doctor", f"--spur-target={PROJECTS}/as_shipped/target.yaml"])

    assert status == 0, capsys.readouterr().out


def test_it_says_what_is_lost_without_user_namespaces(monkeypatch, capsys):
    monkeypatch.setattr(isolation, "why_no_mounts", lambda: "unshare: Operation not permitted")

    assert cli.main(["doctor"]) == 0

    said = capsys.readouterr().out
    assert "not at their real paths (unshare: Operation not permitted)" in said
    assert "kernel.apparmor_restrict_unprivileged_userns=0" in said
