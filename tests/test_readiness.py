"""Whether a resource is ready, for statuses as operators really word them."""

import pytest

from pytest_spurconform.profiles.operator import readiness
from pytest_spurconform.target import expressions


def conditions(text, **status):
    """From `Type=Status` or `Type=Status=Reason`, with spaces between them."""
    listed = [dict(zip(("type", "status", "reason"), one.split("="), strict=False)) for one in text.split()]
    return {"conditions": listed, **status}


def phases(text):
    return [{"phase": phase} for phase in text.split(", ")]


STATUSES = {
    "ready": [
        *phases(
            "Running, Ready, READY, Active, Succeeded, Bound, Completed, UpToDate, Cluster in healthy state"
        ),
        {"state": "ready"},
        {"health": "green"},
        {"ready": True},
        conditions("Ready=True"),
        conditions("Available=True Progressing=True Degraded=False"),
        conditions("Ready=True Issuing=False"),
        conditions("AllReplicasReady=True ClusterAvailable=True NoWarnings=False ReconcileSuccess=True"),
        conditions("Accepted=True Programmed=True"),
        conditions("Initialized=True Deployed=True"),
        conditions("Running=True Successful=True Failure=False"),
        conditions("Degraded=False"),
        conditions("Created=True Running=False Succeeded=True"),
        conditions("ServerReady=True BackupReady=False=Disabled", phase="Running"),
    ],
    "not ready": [
        *phases(
            "Pending, Creating, Failed, NotReady, NOT_READY, Unhealthy, Unknown, InProgress, CreateFailed"
        ),
        *phases("Setting up primary, Waiting for the instances to become active, Terminating, Error"),
        {"health": "red", "phase": "Ready"},
        {"ready": False, "phase": "Running"},
        conditions("Ready=Unknown"),
        conditions("Ready=False", phase="Running"),
        conditions("Ready=True Available=False"),
        conditions("Synced=False"),
        conditions("Deployed=True ReleaseFailed=True"),
        conditions("Reconciled=False=CreateFailed", phase="Running"),
    ],
    "unclear": [
        *phases("Blue, Inactive"),
        {"health": "yellow"},
        conditions("Progressing=True"),
        conditions("NotReady=True"),
        conditions("ServerReady=True BackupReady=False"),
    ],
    "silent": [None, "text", {}, {"replicas": 3}, {"conditions": None}, {"conditions": ["a"]}, {"phase": {}}],
}


@pytest.mark.parametrize(
    ("status", "state"), [(one, state) for state in STATUSES for one in STATUSES[state]], ids=str
)
def test_status_is_read_with_no_expression(status, state):
    assert readiness.of({"metadata": {}, "status": status}, None).state == state


@pytest.mark.parametrize(
    ("ready", "status", "lack"),
    [
        (None, conditions("Ready=False=NoDisk"), "it has Ready=False (NoDisk)"),
        ("condition=ready", conditions("Ready=True"), None),
        ("condition=Ready", None, "it has no condition Ready"),
        ("condition=Busy=false", conditions("Busy=True"), "it has Busy=True"),
        ("condition=Up", conditions("Ready=True"), "it has no condition Up, only Ready"),
        (
            "condition=Ready",
            conditions("Ready=True", observedGeneration=1),
            "its Ready is of generation 1, not 2",
        ),
        (
            "condition=Ready",
            {"conditions": [{"type": "Ready", "status": "True", "observedGeneration": 1}]},
            "its Ready is of generation 1, not 2",
        ),
        ("jsonpath={.status.nodes[1].up}=true", {"nodes": [{}, {"up": True}]}, None),
        ("jsonpath={.status.replicas}=0", {"replicas": 0}, None),
        (
            "jsonpath='{.status.phase}'=Running",
            {"phase": "Pending"},
            "its .status.phase is Pending, not Running",
        ),
        ("jsonpath={.status.nodes[1]}", {"nodes": []}, "it has no .status.nodes[1]"),
        (
            'jsonpath={.status.conditions[?(@.type=="Up")].status}=True',
            conditions("Ready=False Up=True"),
            None,
        ),
    ],
)
def test_expression_decides_and_what_is_lacking_is_said(ready, status, lack):
    reading = readiness.of({"metadata": {"generation": 2}, "status": status}, ready)

    assert reading.state == ("not ready" if lack else "ready")
    assert reading.why.partition(" (the target's")[0] == (lack or ready)


@pytest.mark.parametrize(
    ("expression", "values", "wanted"),
    [
        ("{.status.ready-nodes}=2", [2], "2"),
        ("status.ready-nodes=2", [2], "2"),
        (r"{.labels.example\.com/tier}=a=b", ["a=b"], "a=b"),
        ("{.labels['example.com/tier']}", ["a=b"], ""),
        ("{.nodes[*].name}", ["a", "b"], ""),
        ("{.nodes[-1].name}", ["b"], ""),
        ("{.nodes[?(@.name=='b')].up}=true", [True], "true"),
        ("{.nodes.name}", [], ""),
    ],
)
def test_path_is_read_as_kubectl_does(expression, values, wanted):
    obj = {
        "labels": {"example.com/tier": "a=b"},
        "nodes": [{"name": "a"}, {"name": "b", "up": True}],
        "status": {"ready-nodes": 2},
    }

    path, value = expressions.split(expression)

    assert (expressions.values_at(path, obj), value) == (values, wanted)


@pytest.mark.parametrize("expression", ["", "{.status", "{.nodes[}", "{.nodes[?(]}"])
def test_broken_path_is_refused(expression):
    with pytest.raises(ValueError, match="is no "):
        expressions.values_at(expressions.split(expression)[0], {})
