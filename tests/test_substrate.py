"""A vendor's adapter, the rollout's floor, and the reference's reading of sandbox-runtimes.json."""

import json
import sys

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pytest_spurconform._base.paths import MANIFESTS, SUITES
from pytest_spurconform.profiles.substrate import files
from pytest_spurconform.profiles.substrate.rollout import floor_of
from pytest_spurconform.reference.worker.substrate.runtimes import RuntimesFile, parse

TARGET = """
extends: reference
implementation: {organization: Acme, project: worker, version: "1"}
profiles:
  substrate:
    components:
      worker: {command: ["${python}", -m, pytest_spurconform.reference, worker]}
"""
CONFTEST = """
from pytest_spurconform import GrpcSubstrateAdapter
from pytest_spurconform import SubstrateAdapter
from pytest_spurconform import WorkerRecord

class Acme(SubstrateAdapter):
    def record(self, worker):
        wire = GrpcSubstrateAdapter(self.deployment)
        found = wire.record(worker)
        wire.close()
        return found and WorkerRecord(found.state, found.epoch, found.has_capacity, found.classes)

def pytest_spurconform_substrate_adapter(deployment):
    return Acme(deployment)
"""


@pytest.mark.cluster
@pytest.mark.parametrize(
    ("command", "conftest"),
    [(["pytest", "-m", "conformance"], "conftest"), (["pytest_spurconform", "run"], "tests/conftest")],
    ids=["pytest", "spurconform-run"],
)
def test_a_vendors_adapter_reaches_suites_that_lie_elsewhere(pytester, command, conftest):
    assert not SUITES.is_relative_to(pytester.path)
    pytester.makepyfile(**{conftest: CONFTEST})
    pytester.makefile(".yaml", acme=TARGET)

    pytester.run(
        sys.executable,
        "-m",
        *command,
        "--spur-target=acme.yaml",
        "--spur-only=SUB-1,SUB-2",
        "--spur-report=out",
    )

    report = yaml.safe_load((pytester.path / "out/report.yaml").read_text())
    results = {result["id"]: result for result in report["results"]}
    assert results["SUB-1"]["outcome"] == "passed"
    assert results["SUB-2"]["outcome"] == "skipped"
    assert results["SUB-2"]["reason"] == "the adapter Acme does not implement fail_reports()"
    assert report["verdict"] == "partial"


@pytest.mark.cluster
def test_the_file_may_be_in_the_workers_own_folder_on_a_host_path(pytester, conform, on_shared_cluster):
    manifest = (MANIFESTS / "reference/substrate/worker.yaml").read_text()
    manifest = manifest.replace("emptyDir: {}", "hostPath: {path: /var/lib/ate, type: DirectoryOrCreate}")
    pytester.makefile(".yaml", worker=manifest.replace("ate/sandbox-", "ate/workers/$(POD_UID)/sandbox-"))
    worker = {"manifests": ["worker.yaml"], "hostVolumes": ["runtimes"], "timings": {"notice": "1s"}}
    target = {"extends": "reference", "profiles": {"substrate": {"components": {"worker": worker}}}}
    pytester.makefile(".yaml", target=json.dumps(target))

    result = conform("--spur-target=target.yaml", "--spur-only=SUB-11")

    assert result.outcomes["SUB-11"] == "passed"


def test_the_hook_does_not_disturb_a_run_without_a_target(pytester):
    pytester.makeconftest(CONFTEST)
    pytester.makepyfile(
        "def test_own(pytestconfig): assert not pytestconfig.pluginmanager.has_plugin('spurconform-hooks')"
    )

    pytester.runpytest_subprocess().assert_outcomes(passed=1)


@pytest.mark.parametrize(
    ("replicas", "surge", "unavailable", "floor"),
    [(2, 0, "10%", 1), (2, "25%", "25%", 2), (4, "25%", "25%", 3), (25, 0, "10%", 23), (3, 1, 5, 0)],
)
def test_the_floor_follows_the_strategy(replicas, surge, unavailable, floor):
    strategy = {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}
    assert floor_of({"replicas": replicas, "strategy": strategy}) == floor


def test_recreate_has_no_floor():
    assert floor_of({"replicas": 3, "strategy": {"type": "Recreate"}}) == 0


@pytest.mark.parametrize(
    ("flaw", "said"),
    [
        ("is missing", "it does not exist"),
        ("is empty", "it is empty"),
        ("is for another class", "it lists the classes ['microvm'], and this worker's is 'gvisor'"),
        ("is half written", "may be half written"),
        ("has an empty version", "the version of defaultRuntime is empty"),
        ("has an unknown field", "has the unknown field 'fromANewerNodeAgent'"),
    ],
)
def test_the_reference_says_once_what_is_wrong_with_the_file(tmp_path, caplog, flaw, said):
    path = tmp_path / "sandbox-runtimes.json"
    if (content := files.bad("gvisor")[flaw]) is not None:
        path.write_text(content)
    file = RuntimesFile(path, "gvisor")

    assert (file.read(), file.read()) == (None, None)
    [line] = caplog.messages
    assert str(path) in line
    assert said in line


keys = st.sampled_from(["sandboxClasses", "sandboxClass", "defaultRuntime", "restorableRuntimes", "version"])
values = st.recursive(
    st.none() | st.integers() | st.just("gvisor"),
    lambda inner: st.lists(inner) | st.dictionaries(keys, inner),
    max_leaves=6,
)


@given(values)
def test_restorable_runtimes_of_any_shape_are_read_or_refused(value):
    content = files.good("gvisor", {"a": "b"}, restorableRuntimes=value).encode()
    try:
        entry = parse(content, "gvisor")
    except ValueError:
        assert value != []
    else:
        assert entry["restorable_runtimes"] == value


@given(st.binary(max_size=20) | values.map(lambda value: json.dumps({"sandboxClasses": [value]}).encode()))
def test_a_file_without_the_class_is_refused_and_never_crashes_the_worker(content):
    with pytest.raises(ValueError, match=r"\w"):
        parse(content, "microvm")
