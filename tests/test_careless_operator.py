"""Whatever an operator does with secrets and labels, a run publishes none and deletes nothing of the user's."""

import base64
import gzip
import sys
from pathlib import Path

import pytest
import yaml

from pytest_spurconform._base.options import Options
from pytest_spurconform.cluster import provide
from pytest_spurconform.cluster.info import OWNER
from pytest_spurconform.kube.client import Kube

pytestmark = pytest.mark.cluster
RBAC = "rbac.authorization.k8s.io"
PLANTED = {
    "a Secret": "Sc4rEt7xQ2mVb9",
    "a ConfigMap": "Cf8gMp3zKw5Rt1",
    "a spec": "Sp6cNd2yHj8Lq4",
    "a variable": "Vr3bLe9sGd6Yp2",
    "a command line": "Cm9dLn4wTz7Xe3",
    "a log": "Lg5oNy8uBv2Wk6",
}


@pytest.fixture
def spurconform(pytester, project):
    project("careless")
    return lambda *words: pytester.run(sys.executable, "-m", "pytest_spurconform", *words)


def leaks(result, inputs):
    """Where the console, or a file that is not among the inputs, holds a planted secret."""
    outputs = {"the console": (result.stdout.str() + result.stderr.str()).encode()}
    outputs |= {file: file.read_bytes() for file in set(Path().rglob("*")) - inputs if file.is_file()}
    outputs |= {
        file: gzip.decompress(content) for file, content in outputs.items() if str(file).endswith(".gz")
    }
    found = []
    for place, value in PLANTED.items():
        for form in (value.encode(), base64.b64encode(value.encode()).rstrip(b"=")):
            found += [f"from {place} to {where}" for where, content in outputs.items() if form in content]
    return found


def test_failed_run_shows_no_planted_secret(spurconform, on_shared_cluster):
    inputs = set(Path().rglob("*"))
    variables = ["--spur-var=habit=tells", f"--spur-var=apiKey={PLANTED['a variable']}"]
    others = ["--junitxml=pytest.xml", "--alluredir=allure", "--showlocals", "-n1"]

    timings = [f"--spur-timing={name}=3s" for name in ("reaction", "recovery", "settle")]

    result = spurconform("run", "--spur-only=OP-1", *timings, *variables, *others)

    result.assert_outcomes(failed=1)
    assert Path("spurconform-report/evidence/OP-1/operator.log").read_text().count("[redacted-") >= 11
    assert leaks(result, inputs) == []


def test_failed_sweep_shows_no_planted_secret(spurconform, on_shared_cluster):
    inputs = set(Path().rglob("*"))
    variables = ["--spur-var=habit=works_and_tells", f"--spur-var=apiKey={PLANTED['a variable']}"]

    result = spurconform("sweep", "--spur-plan=plan.yaml", "--spur-timing=reaction=3s", *variables)

    assert "operator exits by itself" in result.stdout.str()
    [recording] = Path().rglob("recordings/*.gz")
    assert gzip.decompress(recording.read_bytes()).count(b"[redacted-") >= 11
    assert (result.ret, leaks(result, inputs)) == (1, [])


@pytest.mark.parametrize(
    ("habit", "outcome", "words"),
    [
        ("idles", "errors", "neither writes anything nor complains"),
        ("misses", "errors", "only its image has: /templates/a: no such file"),
        ("fails", "failed", "the operator wrote nothing"),
    ],
)
def test_operator_is_not_blamed_for_what_the_set_up_lacks(
    spurconform, on_shared_cluster, habit, outcome, words
):
    target = Path("target.yaml")
    target.write_text(target.read_text().replace("ready: condition=Ready", ""))
    timings = [f"--spur-timing={name}=2s" for name in ("reaction", "recovery", "settle")]

    result = spurconform("run", "--spur-only=OP-1", f"--spur-var=habit={habit}", *timings)

    result.assert_outcomes(**{outcome: 1})
    assert words in result.stdout.str()


def users_objects():
    definition = next(yaml.safe_load_all(Path("manifests.yaml").read_text()))
    definition["metadata"]["name"] = "theirs.careless.test"
    definition["spec"]["names"] = {"kind": "Their", "plural": "theirs"}
    outside = {"name": "theirs"}
    inside = {"name": "theirs", "namespace": "theirs"}
    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "theirs"}
    return [
        definition,
        {"apiVersion": "v1", "kind": "Namespace", "metadata": outside},
        {"apiVersion": "v1", "kind": "Node", "metadata": outside},
        {"apiVersion": f"{RBAC}/v1", "kind": "ClusterRole", "metadata": outside},
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": inside},
        {"apiVersion": f"{RBAC}/v1", "kind": "RoleBinding", "metadata": inside, "roleRef": role},
    ]


def test_users_objects_outlast_runs_of_an_operator_that_copies_every_label(spurconform, monkeypatch):
    with provide.cluster(Options(cluster="local")) as cluster:
        cluster.is_disposable = False  # as under --spur-keep
        monkeypatch.setenv(provide.SHARED, cluster.dumps())
        kube = Kube(cluster.kubeconfig)
        theirs = [kube.create(obj) for obj in users_objects()]

        for _ in ("the run that labels them", "the run that clears what an earlier one left"):
            spurconform("run", "--spur-only=OP-1", "--spur-var=habit=copies").assert_outcomes(passed=1)

        for obj in theirs:
            metadata = (kube.refresh(obj) or {}).get("metadata", {})
            assert metadata.get("uid") == obj["metadata"]["uid"], obj["kind"]
            assert "deletionTimestamp" not in metadata, obj["kind"]
            assert metadata["labels"][OWNER] == "operator"
