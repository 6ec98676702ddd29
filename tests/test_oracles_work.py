"""What counts as a difference, as work, as a broken promise and as a crash."""

import json

import pytest
from histories import api, history, seen

from pytest_spurconform.history.records import Output, Promise
from pytest_spurconform.oracles import crashes, end_state, promises, work


def differs(before, after):
    usual, found = (end_state.state_of(history(*records)) for records in (before, after))
    return bool(end_state.differences([usual, usual], found))


def rules(*pairs):
    return {"spec": {"rules": [{"host": host, "port": port} for host, port in pairs]}}


def annotated(key, value):
    return {"metadata": {"annotations": {key: value}}}


@pytest.mark.parametrize(
    ("kind", "before", "after", "is_different"),
    [
        ("Note", {"spec": {}}, {"spec": {"mounts": False}}, True),
        ("Note", {"spec": {}}, {"spec": {"replicas": 0}}, True),
        ("Note", {"status": {}}, {"status": {"replicas": 0}}, False),
        ("Note", {"spec": {"args": ["a", "b"]}}, {"spec": {"args": ["b", "a"]}}, True),
        ("Note", {"spec": {"hosts": ["a", "b"]}}, {"spec": {"hosts": ["b", "a"]}}, False),
        ("Note", {"metadata": {"namespace": "here"}}, {"metadata": {"namespace": "there"}}, True),
        ("Note", rules(("a", 1), ("b", 2)), rules(("a", 2), ("b", 1)), True),
        ("Note", rules(("a", 1), ("b", 2)), rules(("b", 2), ("a", 1)), False),
        ("Ingress", rules(("a", 1), ("b", 2)), rules(("b", 2), ("a", 1)), True),
        ("Ingress", annotated("nginx.ingress.kubernetes.io/auth-url", "a"), {}, True),
        ("Deployment", annotated("deployment.kubernetes.io/revision", "1"), {}, False),
        ("Note", annotated("kopf.zalando.org/last-handled-configuration", "{}"), {}, False),
        ("Pod", {"spec": {"nodeName": "kind-worker"}}, {"spec": {"nodeName": "kind-worker2"}}, False),
        ("Pod", {"spec": {"nodeName": "kind-worker"}}, {"spec": {}}, True),
    ],
)
def test_what_is_compared(kind, before, after, is_different):
    assert differs([seen(kind, **before)], [seen(kind, **after)]) == is_different


@pytest.mark.parametrize(("type", "is_different"), [("helm.sh/release.v1", False), ("Opaque", True)])
def test_helms_record_of_a_release_is_not_compared(type, is_different):
    first, second = (seen("Secret", f"sh.helm.release.v1.web.v{number}") for number in (1, 2))
    first.object["type"] = second.object["type"] = type

    assert differs([first], [second]) == is_different


def written(change, verb="patch", **facts):
    call = api(verb, change.resource, change.name, time=change.time, **facts)
    call.version_after = change.version
    return [call, change]


def changed(kind="Note", name="note", time=3, **fields):
    return seen(kind, name, type="MODIFIED", time=time, **fields)


@pytest.mark.parametrize(
    ("records", "is_work"),
    [
        (written(seen("Secret", "child", time=3), "create"), True),
        (written(changed(status={"phase": "Up"})), True),
        (written(changed(status={"elasticNodes": 3})), True),
        ([api("delete", "secrets", "child", time=3)], True),
        ([api("patch", "configmaps", "theme", time=3)], True),
        ([], False),
        ([api("patch", "configmaps", "heartbeat", time=3)], False),
        ([api("create", "events", "note", time=3), api("update", "leases", "note", time=3)], False),
        ([api("patch", "configmaps", "theme", time=3, dry_run=True)], False),
        ([api("patch", "configmaps", "theme", 403, time=3)], False),
        (written(changed(status={"observedGeneration": 2, "lastSeen": "now"})), False),
        (written(changed(metadata={"finalizers": ["mine"], "annotations": {"spec-hash": "a"}})), False),
        ([*written(changed(status={"phase": "Busy"})), *written(changed(time=4))], False),
        ([changed(status={"phase": "Up"})], False),
        (written(seen("Secret", "child", time=1), "create"), False),
    ],
)
def test_work_is_more_than_noting_a_change(records, is_work):
    sample = seen()
    named = sample.object | {"spec": {"theme": "theme"}}

    assert work.has_worked(history(sample, *records), 2, [named], []) == is_work


@pytest.mark.parametrize(
    ("codes", "is_refused"), [([422], True), ([403, 201], False), ([409], False), ([500], False)]
)
def test_write_stands_refused_until_a_later_one_makes_it_good(codes, is_refused):
    calls = [api("create", "pods", "web", code, time=time) for time, code in enumerate(codes, 1)]

    assert bool(work.refused_writes(history(*calls), 0)) == is_refused


HOME = {"namespace": "home"}
OWNED = {"ownerReferences": [{"kind": "Note", "name": "note", "uid": "uid-of-note"}]}


def web(time=3, type="MODIFIED", image="a", replicas=1, **more):
    spec = {"replicas": replicas, "template": {"image": image}}
    return seen("Deployment", "web", type=type, time=time, metadata=HOME, spec=spec, **more)


def binding(*namespaces, time=3, type="MODIFIED"):
    return seen("Binding", "shared", type=type, time=time, subjects=list(namespaces))


@pytest.mark.parametrize(
    ("against", "records", "said"),
    [
        ("replacing", [web(type="DELETED")], "Deployment web is deleted"),
        ("replacing", [web(image="b")], None),
        ("rolling", [web(image="b")], "Deployment web gets another spec.template.image"),
        ("rolling", [web(replicas=2)], None),
        ("rolling", [web(image="b", time=1.5)], None),
        ("rolling", [Promise(time=2.5, against="nothing"), web(image="b")], None),
        ("changing", [web(replicas=2)], "Deployment web gets another spec.replicas"),
        ("changing", [web(status={"ready": 1})], None),
        ("changing", [binding("home", "other")], None),
        ("changing", [binding("other")], "Binding shared is taken over by the resource of the same name"),
        ("working", [api("patch", "deployments", "web", time=3)], "it goes on to patch deployments"),
        ("working", [api("patch", "notes", "note", time=3), api("create", "events", time=3)], None),
        ("working", [Promise(time=2.5, against="nothing"), api("patch", "deployments", "web", time=3)], None),
        (
            "remaking",
            written(seen("Secret", "key", time=3, metadata=OWNED), "create"),
            "Secret key is made again each time that the garbage collector removes it",
        ),
        ("remaking", written(seen("Job", "tidy-up", time=3, metadata=OWNED), "create"), None),
    ],
)
def test_promise_is_broken_only_by_what_it_is_against_and_while_it_lasts(against, records, said):
    children = [
        *written(web(1, "ADDED"), "create"),
        *written(binding("home", time=1, type="ADDED"), "create"),
    ]
    all_records = history(seen(metadata=HOME), *children, Promise(time=2, against=against), *records)

    found = promises.broken(all_records, 0, ["uid-of-note"], [])

    assert [symptom.text for symptom in found] == [said] * bool(said)


GO = """\
panic: runtime error: invalid memory address or nil pointer dereference [recovered]
goroutine 1 [running]:
sigs.k8s.io/controller-runtime/pkg/internal/controller.(*Controller).Reconcile.func1()
\t/go/pkg/mod/sigs.k8s.io/controller-runtime@v0.19.0/pkg/internal/controller/controller.go:111 +0x1e5
panic({0x1, 0x2})
\t/usr/local/go/src/runtime/panic.go:770 +0x132
strings.Repeat({0x1, 0x2})
\t/usr/local/go/src/strings/strings.go:580 +0x5
example.test/notes.(*Reconciler).Reconcile()
\t/workspace/internal/note_controller.go:42 +0x2
main.main()
\t/workspace/main.go:9 +0x2
"""
RUST = "thread 'tokio-runtime-worker' panicked at src/controller.rs:88:14:\ncalled `Option::unwrap()` on a `None` value"
JAVA = """\
java.lang.NullPointerException: spec is null
\tat java.base/java.util.Objects.requireNonNull(Objects.java:259)
\tat example.notes.NoteReconciler.reconcile(NoteReconciler.java:31)
\tat example.notes.Main.main(Main.java:9)
"""
PYTHON = """\
Traceback (most recent call last):
  File "/app/main.py", line 3, in main
  File "/app/notes.py", line 27, in publish
  File "/usr/lib/python3.12/site-packages/kopf/dicts.py", line 10, in __getitem__
KeyError: 'text'
"""


@pytest.mark.parametrize(
    ("log", "frames"),
    [
        (GO, ["note_controller.go:42"]),
        (
            json.dumps({"msg": "Observed a panic", "stacktrace": GO.partition("\n")[2]}),
            ["note_controller.go:42"],
        ),
        (RUST, ["controller.rs:88"]),
        (JAVA, ["NoteReconciler.java:31"]),
        (PYTHON, ["notes.py:27"]),
        (GO + GO + GO.replace(":42", ":50"), ["note_controller.go:42", "note_controller.go:50"]),
        (
            GO.replace("\n", "\nI1231 23:14:50.1 7 leaderelection.go:258] renewed\n", 1),
            ["note_controller.go:42"],
        ),
        ("main.go:12: recoverPanic: true, so no panic: good", []),
        (PYTHON.replace("KeyError", "ApiException"), []),
        (JAVA.replace("java.lang.NullPointerException", "java.io.IOException"), []),
    ],
    ids=[
        "Go",
        "Go in JSON",
        "Rust",
        "Java",
        "Python",
        "two places",
        "a logger's line in between",
        "a flag",
        "an API error",
        "an I/O error",
    ],
)
def test_panic_is_named_by_the_innermost_frame_of_the_builds_own(log, frames):
    found = crashes.crashes(history(Output(time=1, component="operator", text=log)))

    assert [symptom.text for symptom in found] == [f"operator panics at {frame}" for frame in frames]
