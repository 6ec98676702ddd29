import os
import shutil
from pathlib import Path

import layouts
import pytest
import yaml

from pytest_spurconform import cli
from pytest_spurconform._base.paths import cache_dir
from pytest_spurconform.profiles import registry

# pytester moves HOME, which must not cost a second download.
os.environ.setdefault("SPURCONFORM_CACHE", str(cache_dir()))


collect_ignore = ["projects", "programs", "release-0.1.0"]


def pytest_pycollect_makemodule():
    # Not at the top: a conformance run in a clone loads this file too, and hypothesis is slow to import.
    from hypothesis import settings

    settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
    settings.load_profile("seeded")


@pytest.fixture(scope="session")
def local_cluster():
    from pytest_spurconform._base.options import Options
    from pytest_spurconform.cluster import provide

    with provide.cluster(Options(cluster="local")) as info:
        yield info


@pytest.fixture
def on_shared_cluster(local_cluster, monkeypatch):
    """Spares each run that the test starts a control plane of its own."""
    from pytest_spurconform.cluster import provide

    monkeypatch.setenv(provide.SHARED, local_cluster.dumps())


@pytest.fixture
def project(pytester):
    """Copies a folder of tests/projects into the one where runs start."""

    def copy(name):
        shutil.copytree(Path(__file__).parent / "projects" / name, pytester.path, dirs_exist_ok=True)

    return copy


@pytest.fixture
def conform(pytester):
    """Runs the suites in an empty folder. The result also holds the report, if one was written."""

    def run(*arguments, has_bug=False):
        result = pytester.runpytest_subprocess("-m", "conformance", "--spur-report=out", *arguments)
        file = Path("out/report.yaml")
        result.report = yaml.safe_load(file.read_text()) if file.exists() else None
        result.outcomes = {one["id"]: one["outcome"] for one in (result.report or {}).get("results", [])}
        result.text = "\n".join(result.outlines + result.errlines)
        assert ("Traceback" in result.text) == has_bug
        return result

    return run


@pytest.fixture
def init(tmp_path, monkeypatch, capsys):
    """Writes a project's files, runs `init --from .` there, and gives the profile and what was printed."""
    root = tmp_path / "my project"
    root.mkdir()
    monkeypatch.chdir(root)

    def run(files, *options):
        layouts.write(root, files)
        status = cli.main(["init", "--from", ".", *options])
        printed = capsys.readouterr()
        spec = None if status else registry.target_loader().load("target.yaml").profiles["operator"]
        return spec, printed.out + printed.err

    return run
