"""What the oracles find in a history, and what they leave alone."""

import pytest
from histories import api, history, seen

from pytest_spurconform._base import names
from pytest_spurconform.history.records import LeaseTaken, Output, Restart
from pytest_spurconform.oracles import alarms, crashes, end_state, leaders, lifetimes, objects, rest
from pytest_spurconform.oracles.edits import OTHER_WRITERS_MARK, edits_of, overwritten
from pytest_spurconform.oracles.noise import masked


def texts(symptoms):
    return [symptom.text for symptom in symptoms]


def note(replicas=3, conditions=(("Ready", "True"),), metadata=None, **status):
    status = {"id": names.fresh("id").upper(), "runtimeState": "up", **status}
    status["conditions"] = [{"type": type, "status": value, "reason": "Any"} for type, value in conditions]
    return seen(name=names.fresh("note"), metadata=metadata, spec={"replicas": replicas}, status=status)


def differences(first, second, found, ignored=()):
    *clean, actual = (end_state.state_of(history(*records)) for records in (first, second, found))
    return texts(end_state.differences(clean, actual, ignored))


@pytest.mark.parametrize(
    ("found", "said"),
    [
        ([note()], []),
        ([note(conditions=[("Ready", "True"), ("Degraded", "False")])], []),
        (
            [note(conditions=[("Ready", "True"), ("Degraded", "True")])],
            ["Note note-* is left with Degraded=True"],
        ),
        ([note(conditions=[("Ready", "False")])], ["Note note-* is left with Ready=False"]),
        ([note(replicas=0)], ["Note note-* ends with spec.replicas 0, not 3"]),
        ([note(replicas=2)], ["Note note-* ends with spec.replicas 2, not 3"]),
        ([note(runtimeState="down")], ["Note note-* ends with status.runtimeState down, not up"]),
        ([note(error="lost")], ["Note note-* ends with status.error lost, not unset"]),
        ([note(metadata={"deletionTimestamp": "now"})], ["Note note-* is stuck in deletion"]),
        ([], ["1 Note note-* is missing"]),
        ([note(), note()], ["1 more Note note-* is left"]),
        ([note(), seen("Pod", "job-7")], ["1 more Pod job-7 is left"]),
    ],
)
def test_end_state_is_compared_in_full_and_in_both_directions(found, said):
    assert differences([note()], [note()], found) == said


def test_what_the_clean_runs_disagree_on_is_noise():
    assert not differences([note(1)], [note(2)], [note(3)])
    assert not differences([note()], [], [note(), note()])


def test_which_pod_of_the_operator_made_an_object_is_noise_but_not_which_account():
    def made_by(account, pod):
        extra = {"authentication.kubernetes.io/pod-uid": [pod]}
        return [seen(name="request", spec={"username": account, "extra": extra})]

    clean = made_by("issuer", "old")

    assert not differences(clean, clean, made_by("issuer", "new"))
    assert differences(clean, clean, made_by("other", "old"))


@pytest.mark.parametrize("ignored", ["Note", "Note.spec", "*.spec.replicas"])
def test_target_can_ignore_a_field(ignored):
    assert not differences([note()], [note()], [note(2)], [ignored])
    assert differences([note()], [note()], [note(2)], ["Note.spec.replica", "Pod"])


def test_generated_names_are_alike_but_a_stateful_sets_pods_are_not():
    def pod(name):
        return [seen("Pod", name, metadata={"generateName": "db-"})]

    assert not differences(pod("db-aaaaa"), pod("db-aaaaa"), pod("db-ccccc"))
    assert differences(pod("db-0"), pod("db-0"), pod("db-1"))


def test_lost_owner_shows_and_a_secrets_value_does_not():
    def run(owners, value):
        references = [{"uid": "uid-of-note"}] * owners
        return [seen(), seen("Secret", "key", metadata={"ownerReferences": references}, data={"key": value})]

    assert differences(run(1, "a"), run(1, "a"), run(0, "b")) == [
        "Secret key ends with another data.key",
        "Secret key lacks metadata.ownerReferences",
    ]


def test_object_replaced_under_its_name_shows_though_the_end_is_the_same():
    once = lifetimes.lifetimes_of(history(seen(uid="first")))
    twice = lifetimes.lifetimes_of(
        history(seen(uid="first"), seen(uid="first", type="DELETED"), seen(uid="next"))
    )

    assert texts(lifetimes.remade([once, once], twice)) == ["Note note is deleted and made again"]
    assert not lifetimes.remade([once, twice], twice)
    assert not lifetimes.remade([twice, twice], once)


def child(uid, owner, kind="ConfigMap", **fields):
    return seen(kind, "child", uid=uid, metadata={"ownerReferences": [{"uid": owner}]}, **fields)


def short_life(uid, owner, kind="ConfigMap"):
    return [child(uid, owner, kind), child(uid, owner, kind, type="DELETED")]


@pytest.mark.parametrize("deletion", [{"type": "DELETED"}, {"metadata": {"deletionTimestamp": "now"}}])
def test_child_made_again_shows_only_while_its_owner_is_wanted(deletion):
    def family(uid):
        made, collected = short_life(uid, "note")
        return [made, *short_life(f"{uid}-child", uid, "Secret"), collected]

    def remade(*records):
        clean = lifetimes.lifetimes_of(history(seen(uid="note"), *family("a"), seen(uid="note", **deletion)))
        return texts(lifetimes.remade([clean, clean], lifetimes.lifetimes_of(history(*records))))

    assert not remade(seen(uid="note"), *family("a"), seen(uid="note", **deletion), *family("b"))
    assert remade(seen(uid="note"), *family("a"), *family("b"), seen(uid="note", **deletion)) == [
        "ConfigMap child is deleted and made again",
        "Secret child is deleted and made again",
    ]


@pytest.mark.parametrize(
    "then",
    [
        [*short_life("a", "old"), child("b", "new")],
        [child("a", "new", type="DELETED"), child("b", "old"), child("b", "new", type="MODIFIED")],
    ],
    ids=["given to the old owner", "made for the old owner and adopted"],
)
def test_child_of_a_new_owner_that_a_stale_view_costs_shows(then):
    def start():
        return [seen(uid="old"), seen(uid="old", type="DELETED"), seen(uid="new"), child("a", "new")]

    clean = lifetimes.lifetimes_of(history(*start()))
    found = lifetimes.lifetimes_of(history(*start(), *then))

    assert texts(lifetimes.remade([clean, clean], found)) == ["ConfigMap child is deleted and made again"]


def test_second_scratch_object_that_is_tidied_up_is_no_symptom():
    once = {"Secret key-*": [False]}

    assert not lifetimes.remade([once, once], {"Secret key-*": [False, False]})


def event(time):
    about = {"kind": "Note", "name": "note"}
    return seen("Event", f"event-{time}", time=time, reason="Synced", involvedObject=about)


STEADY = [tenth / 10 for tenth in range(100)]
BACKOFF = [0.3, 0.6, 1.2, 2.5, 5, 10]


@pytest.mark.parametrize(
    ("records", "said"),
    [
        ([api("patch", "notes", "a", time=time) for time in STEADY], ["operator writes notes in a hot loop"]),
        ([event(time) for time in range(11)], ["Synced Events pile up on a Note at rest"]),
        (
            [seen(time=time, status={"up": str(time % 2)}) for time in range(11)],
            ["status.up of a Note flaps for ever"],
        ),
        ([api("update", "leases", "a", time=time) for time in STEADY], []),
        ([api("patch", "notes", "a", time=time) for time in range(11)], []),
        ([api("patch", "notes", "a", time=time) for time in STEADY[:25]], []),
        ([event(time) for time in BACKOFF], []),
    ],
    ids=["hot loop", "events", "flapping", "renewals", "resync", "burst", "backoff"],
)
def test_only_what_goes_on_steadily_is_restless(records, said):
    assert texts(rest.restlessness(history(*records), 0, 10)) == said


def test_new_process_awaits_its_lease_from_asking_until_it_has_it():
    before = [api("update", "leases", "lock", holder="me")]
    restart = Restart(time=3, component="operator", replica="pod", is_crash=False)
    asking = [*before, restart, api("get", "leases", "lock", time=4)]

    assert not leaders.awaits_a_lease(history(*before))
    assert leaders.awaits_a_lease(history(*asking))
    assert not leaders.awaits_a_lease(history(*asking, api("update", "leases", "lock", time=5, holder="me")))


@pytest.mark.parametrize(
    ("later", "by_its_like", "by_any"),
    [
        ([], False, False),
        ([("update", "notes", "a", 500)], False, True),
        ([("get", "notes", "a", 200)], False, True),
        ([("update", "notes", "a", 200)], True, True),
        ([("update", "notes", "b", 200)], False, True),
        ([("update", "leases", "a", 200), ("create", "events", "a", 200)], False, False),
    ],
)
def test_failed_call_is_answered_once_the_build_comes_back_to_it(later, by_its_like, by_any):
    failed = api("update", "notes", "a", 500)
    calls = history(failed, *(api(*call, time=2) for call in later))

    assert rest.is_answered(calls, failed, by_its_like=True) == by_its_like
    assert rest.is_answered(calls, failed, by_its_like=False) == by_any


@pytest.mark.parametrize(
    ("faulted", "ended", "later", "is_owed"),
    [
        (True, 2, api("watch", "pods", time=3), True),
        (True, 2, api("watch", "notes", time=3, replica="follower"), True),
        (True, 2, api("watch", "notes", time=3), False),
        (True, 2, Restart(time=3, component="operator", replica="pod", is_crash=False), False),
        (True, None, api("watch", "pods", time=3), False),
        (False, 2, api("watch", "pods", time=3), False),
    ],
)
def test_watch_that_a_fault_ended_is_owed_until_its_process_opens_it_again(faulted, ended, later, is_owed):
    watch = api("watch", "notes")
    watch.faulted = faulted
    watch.ended = ended

    assert rest.owes_a_watch(history(watch, later), ["pod", "follower"]) == is_owed
    assert not rest.owes_a_watch(history(watch, later), ["follower"])


@pytest.mark.parametrize(("time", "is_found"), [(2, False), (5.1, False), (6, True)])
def test_write_is_wrong_once_another_holds_the_lease(time, is_found):
    records = [
        seen(),
        api("update", "leases", "lock", holder="me"),
        LeaseTaken(time=5, namespace="", name="lock"),
    ]

    found = leaders.writes_without_the_lease(history(*records, api("patch", "notes", "note", time=time)))

    assert bool(found) == is_found


def test_recovered_panic_and_unasked_exit_show():
    def log(text):
        return history(Output(time=1, component="operator", text=text))

    def restart(is_crash):
        return history(Restart(time=1, component="operator", replica="pod", is_crash=is_crash))

    assert texts(crashes.crashes(log('E0101 "Observed a panic" panic="nil map"'))) == ["operator panics"]
    assert texts(crashes.crashes(restart(is_crash=True))) == ["operator exits by itself"]
    assert not crashes.crashes(log("flag panic: false")) + crashes.crashes(restart(is_crash=False))


def test_failure_shown_for_a_moment_is_an_alarm():
    records = [
        note(conditions=[("Degraded", "True")]),
        note(conditions=[("Degraded", "False"), ("Ready", "False")]),
    ]

    assert texts(alarms.alarms(history(*records))) == ["a Note shows Degraded=True"]


def test_scenarios_edits_are_told_from_the_components():
    child = seen("Secret", "child")
    write = api("create", "secrets", "child")
    write.version_after = child.version
    changes = [
        seen(),
        seen(type="MODIFIED", status={"a": 1}),
        seen(type="MODIFIED", spec={"a": 1}),
        seen(type="DELETED"),
    ]

    edits = edits_of(history(child, write, *changes))

    assert list(map(str, edits)) == ["creates Note note", "edits Note note", "deletes Note note"]


def test_masking_hides_names_ids_and_hashes():
    text = f"{names.fresh('node')} runs job 12 as worker-7f9c4d, 0b5ad7e2-aaaa-4bcd-8def-0123456789ab"

    assert masked(text) == "node-* runs job # as worker-#, #"
    assert masked("worker-574d9f6d8f-tvtkq is ready") == "worker-* is ready"


@pytest.mark.parametrize(
    ("others", "is_starting"),
    [
        ([api("watch", "notes", time=9)], True),
        ([api("watch", "notes", time=1)], False),
        ([api("watch", "notes", time=1, replica="an earlier pod")], True),
        (
            [
                api("watch", "notes", time=1),
                Restart(time=2, component="operator", replica="pod", is_crash=False),
            ],
            True,
        ),
        ([], False),
    ],
    ids=["before-its-watch", "after-it", "in-a-new-pod", "in-a-new-process", "a-build-that-polls"],
)
def test_start_up_lasts_until_a_process_first_watches(others, is_starting):
    call = api("create", "configmaps", code=500, time=5)

    assert crashes.is_at_start_up(history(call, *others), call) == is_starting


@pytest.mark.parametrize(
    "writer", ["a component", "someone else", "someone else, before a write that changed nothing"]
)
def test_lost_mark_counts_only_if_a_component_wrote_over_it(writer):
    mark = {"annotations": {OTHER_WRITERS_MARK: "here"}}
    changes = [seen(), seen(type="MODIFIED", time=2, metadata=mark), seen(type="MODIFIED", time=3)]
    update = api("update", "notes", "note", time=3)
    if writer != "someone else":
        update.version_after = changes[-1].version
    if "changed nothing" in writer:
        update.version_before = update.version_after

    found = texts(overwritten(history(update, *changes)))

    assert found == ["another writer's edit of a Note is lost"] * (writer == "a component")


def test_port_that_the_api_server_picks_counts_only_as_being_there():
    def fields(**port):
        return objects.fields_of(seen("Service", "web", spec={"ports": [{"port": 80, **port}]}).object)

    assert fields(nodePort=30522) == fields(nodePort=31291) != fields()
