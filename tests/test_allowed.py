"""Each rule that allows a difference: a run that it must allow, and runs like it that it must not."""

import pytest
from histories import api, rpc, seen
from runs import PLAIN, SCENARIO, STEP, exits, expecting, job, panics, recording

from pytest_spurconform.engine import allowed, symptoms
from pytest_spurconform.engine.recording import Job
from pytest_spurconform.engine.scenario import Scenario, do
from pytest_spurconform.history.records import LeaseTaken, Promise, StepEnded
from pytest_spurconform.oracles.edits import OTHER_WRITERS_MARK

OUTAGE = Job(scenario=Scenario(name="outage", actions=[do("outage")]))
HIDE = job("hide", step="", resource="notes", waits=1)
STALE = job("stale", step=STEP, resource="notes", edit=1, side="before")
USURP = job("usurp", step="")
WEBHOOK = job("webhook", step="")


def faulted(job, *records, usually=(), **facts):
    baselines = [recording(PLAIN, usually) for _ in range(2)]
    return symptoms.of(recording(job, records, **facts), expecting(*baselines))


def edited(records, usually=(), *, occurrence=1, is_generated=False, retains=()):
    """A run that must end as SCENARIO does, by another path."""
    compared = StepEnded(time=5.5, text="alike", like=SCENARIO.name, occurrence=occurrence)
    scenario = Scenario(name="edit", actions=[do("compare", like=SCENARIO)], is_generated=is_generated)
    run = recording(Job(scenario=scenario), [*records, compared], samples=["uid-of-old", "uid-of-note"])
    return symptoms.of(run, expecting(recording(PLAIN, usually), retains=list(retains)))


def hit(verb, resource, time):
    call = api(verb, resource, code=500, time=time)
    call.faulted = True
    return call


def warning(time=2):
    return _typed("Event", "event", "Warning", time, reason="Refused")


def _typed(kind, name, type, time=1, **fields):
    change = seen(kind, name, time=time, **fields)
    change.object["type"] = type
    return change


def settings(name="settings", time=1, **metadata):
    return seen("ConfigMap", name, time=time, metadata=metadata)


def going_child(*owners):
    versions = [settings(deletionTimestamp="now", ownerReferences=[{"uid": uid}]) for uid in owners]
    return [*versions, seen("ConfigMap", "settings", type="DELETED", time=3)]


def made_again():
    return [
        seen("Secret", "key", uid="a"),
        seen("Secret", "key", uid="a", type="DELETED", time=3),
        seen("Secret", "key", time=4),
    ]


def condition(type, status):
    return [seen(status={"conditions": [{"type": type, "status": status}]})]


def web(env=(), annotations=None):
    template = {"metadata": {"annotations": annotations}, "spec": {"containers": [{"env": list(env)}]}}
    return [seen("Deployment", "web", spec={"template": template})]


def variable(name, value):
    return web(env=[{"name": name, "value": value}])


def claim(size):
    return [
        api("create", "persistentvolumeclaims", "data"),
        seen("PersistentVolumeClaim", "data", spec={"resources": {"requests": {"storage": size}}}),
    ]


def after_an_edit(*records):
    return [seen(spec={"size": 1}), seen(type="MODIFIED", time=2, spec={"size": 2}), *records]


def unled():
    taken = [api("update", "leases", "lock", holder="me"), LeaseTaken(time=2, namespace="", name="lock")]
    return [seen(), *taken, api("patch", "notes", "note", time=3)]


KEY = [seen("Secret", "key")]
SCRATCH = [api("create", "secrets", "key"), *KEY, seen("Secret", "key", type="DELETED", time=3)]
HELM = _typed("Secret", "release.v1", "helm.sh/release.v1")
WATCH = api("watch", "notes", time=1.5)
WHILE_STALE = {"usually": KEY, "fault_began": 2, "fault_ended": 4}
BIGGER = [seen(spec={"size": 2}), settings()]

# By rule: what it allows, and what it must not.
EXAMPLES = {
    "failure-is-shown": ([faulted(job("error"), warning())], [faulted(job("conflict"), warning())]),
    "exits-when-cut-off": (
        [faulted(job("cut", step=""), exits()), faulted(USURP, panics()), faulted(OUTAGE, exits())],
        [
            faulted(job("cut", step=""), exits("another")),
            faulted(job("cut", step=""), panics()),
            faulted(USURP, panics("another")),
            faulted(job("conflict"), exits()),
        ],
    ),
    "exits-at-start-up": (
        [
            faulted(job(), hit("get", "secrets", 1), WATCH, exits()),
            faulted(job(), WATCH, hit("update", "leases", 2), exits()),
        ],
        [
            faulted(job(), WATCH, hit("get", "secrets", 2), exits()),
            faulted(job(), hit("get", "secrets", 1), WATCH, exits("another")),
            faulted(job(), hit("get", "secrets", 1), WATCH, panics()),
        ],
    ),
    "exits-with-its-peer": (
        [faulted(job("crash"), rpc("Ping"), exits("peer"))],
        [
            faulted(job("crash"), exits("peer")),
            faulted(job("crash"), rpc("Ping"), exits()),
            faulted(job("crash"), rpc("Ping"), panics("peer")),
        ],
    ),
    "missed-its-defaults": (
        [faulted(WEBHOOK, settings())],
        [
            faulted(WEBHOOK, panics()),
            faulted(WEBHOOK, *unled(), usually=[seen()]),
            faulted(job(), settings()),
        ],
    ),
    "copies-the-annotation": (
        [
            faulted(
                job("conflict"),
                settings(annotations={"copy": f"{OTHER_WRITERS_MARK}: a"}),
                usually=[settings()],
            )
        ],
        [
            faulted(job("conflict"), settings(annotations={"copy": "other"}), usually=[settings()]),
            faulted(
                job("error"), settings(annotations={"copy": f"{OTHER_WRITERS_MARK}: a"}), usually=[settings()]
            ),
        ],
    ),
    "only-the-hidden-state-made-it": (
        [faulted(HIDE, usually=[settings(time=2)])],
        [
            faulted(HIDE, usually=[settings(time=5.5)]),
            faulted(HIDE, settings()),
            faulted(job(), usually=[settings(time=2)]),
        ],
    ),
    "acted-on-the-old-spec": (
        [faulted(STALE, *made_again(), **WHILE_STALE)],
        [
            faulted(STALE, *made_again(), api("delete", "secrets", "key", time=3), **WHILE_STALE),
            faulted(job(), *made_again(), **WHILE_STALE),
        ],
    ),
    "remade-before-the-fault": (
        [faulted(job(), *made_again(), usually=KEY, fault_began=4.5)],
        [faulted(job(), *made_again(), usually=KEY, fault_began=2)],
    ),
    "a-scratch-object-goes": (
        [faulted(PLAIN, *SCRATCH, Promise(time=2, against="changing"), usually=SCRATCH)],
        [faulted(PLAIN, *SCRATCH, Promise(time=2, against="changing"), usually=SCRATCH[:2])],
    ),
    "helm-starts-over": (
        [faulted(job(), HELM, *made_again(), usually=KEY)],
        [
            faulted(job(), *made_again(), usually=KEY),
            faulted(job("restart", step=""), HELM, *made_again(), usually=KEY),
            faulted(job(), HELM, usually=KEY),
        ],
    ),
    "a-spare-revision": (
        [faulted(job(), seen("ControllerRevision", "web-2"))],
        [faulted(job(), seen("Job", "web-2")), faulted(job(), usually=[seen("ControllerRevision", "web-1")])],
    ),
    "status-remembers": (
        [edited([seen(status={"edits": 2})], [seen()]), edited(condition("Resized", "True"), [seen()])],
        [
            edited(condition("Degraded", "True"), [seen()]),
            edited([seen(status={"phase": "Failed"})], [seen(status={"phase": "Up"})]),
            edited(condition("Ready", "False"), condition("Ready", "True")),
            faulted(job(), seen(status={"edits": 2}), usually=[seen()]),
        ],
    ),
    "adopts-an-old-child": (
        [edited(going_child("uid-of-old", "uid-of-note"), [settings()])],
        [edited(going_child("uid-of-old", "uid-of-old"), [settings()]), edited([], [settings()])],
    ),
    "follows-from-its-owner": (
        [edited([seen("Pod", "web")])],
        [edited([api("create", "pods", "web"), seen("Pod", "web", spec={})]), edited([settings()])],
    ),
    "stamps-remember": (
        [
            edited(
                [settings(annotations={"a.test/hash": "b"})], [settings(annotations={"a.test/hash": "a"})]
            ),
            edited(web(annotations={"restartedAt": "now"}), web()),
            edited(web(annotations={"a.test/lastSync": "now"}), web()),
            edited(variable("LAST_EDIT", "2"), variable("LAST_EDIT", "1")),
        ],
        [
            edited(web(annotations={"checksum": "b"}), web(annotations={"checksum": "a"})),
            edited([settings(labels={"tier": "web"})], [settings()]),
            edited(variable("ELASTIC_URL", "old"), variable("ELASTIC_URL", "new")),
        ],
    ),
    "keeps-records": (
        [edited([seen("CertificateRequest", "old")]), edited([settings()], retains=["configmap"])],
        [edited([seen("CronJob", "old")]), edited([], [settings()], retains=["configmap"])],
    ),
    "is-numbered": (
        [edited([settings("settings-2")], [settings("settings-1")])],
        [
            edited([settings("settings-2"), settings("settings-1")], [settings("settings-1")]),
            edited([settings("other")], [settings()]),
        ],
    ),
    "volumes-only-grow": (
        [edited(claim("2Gi"), claim("1Gi"), occurrence=2), edited(claim("1Gi")), edited(KEY)],
        [edited(claim("1Gi"), claim("2Gi")), edited([], claim("1Gi"))],
    ),
    "edit-is-refused": (
        [edited(after_an_edit(warning(3)), BIGGER, is_generated=True)],
        [
            edited(after_an_edit(), BIGGER, is_generated=True),
            edited(after_an_edit(warning(1.5)), BIGGER, is_generated=True),
            edited(after_an_edit(warning(3)), [*BIGGER, warning()], is_generated=True),
            edited(after_an_edit(warning(3)), BIGGER),
        ],
    ),
    "drops-empty-values": (
        [edited([seen(spec={"cache": False})], [seen(spec={})])],
        [
            edited(
                [seen(), seen("Service", "web", spec={"port": 0})], [seen(), seen("Service", "web", spec={})]
            )
        ],
    ),
    "specs-differ": (
        [edited([seen(spec={"size": 2, "tier": "a"})], BIGGER)],
        [
            edited(
                [seen(spec={"cache": False}), seen("Service", "web", spec={"port": 1})],
                [seen(spec={}), seen("Service", "web", spec={"port": 2})],
            ),
            edited(
                [seen(), seen("Service", "web", spec={"port": 1})],
                [seen(), seen("Service", "web", spec={"port": 2})],
            ),
        ],
    ),
}


def test_every_rule_has_a_reason_and_examples_of_both_kinds():
    rules = [*allowed.RULES, *allowed.PATH_RULES]

    assert sorted(rule.name for rule in rules if rule.reason) == sorted(EXAMPLES)
    assert all(right and wrong for right, wrong in EXAMPLES.values())


def each(side):
    return [
        pytest.param(name, found, id=f"{name}-{number}")
        for name, sides in EXAMPLES.items()
        for number, found in enumerate(sides[side])
    ]


@pytest.mark.parametrize(("name", "found"), each(0))
def test_rule_allows_what_a_correct_build_shows(name, found):
    assert found.symptoms == []
    assert name in [rule.name for rule in found.rules]


@pytest.mark.parametrize(("name", "found"), each(1))
def test_rule_does_not_allow_what_only_looks_like_it(name, found):
    assert found.symptoms
    assert name not in [rule.name for rule in found.rules]
