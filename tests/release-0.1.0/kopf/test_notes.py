"""Run `pytest` in this folder."""

import pytest

API = "example.spurconform.io/v1"


@pytest.fixture
def operator(components):
    operator = components["operator"]
    operator.wait("a watch of Notes", lambda: operator.api.watches(resource="notes"))
    return operator


@pytest.fixture
def write(objects):
    def create_note(text):
        metadata = {"name": objects.name("note")}
        return objects.create(
            {"apiVersion": API, "kind": "Note", "metadata": metadata, "spec": {"text": text}}
        )

    return create_note


@pytest.fixture
def published(kube, judge):
    def expect_config_map(note, text):
        def find():
            return kube.refresh(note | {"apiVersion": "v1", "kind": "ConfigMap"})

        def is_done():
            status = kube.refresh(note).get("status", {})
            return status.get("published") == text and (find() or {}).get("data") == {"text": text}

        judge.expect(f"the Note's status and ConfigMap say {text!r}", is_done, observed=find)
        return find()

    return expect_config_map


def test_server_errors_are_retried(operator, write, published):
    errors = operator.api.fail(500, verb="create", resource="configmaps", times=2)

    published(write("hello"), "hello")

    assert errors.fired == 2


def test_create_whose_reply_is_lost_is_not_repeated(operator, write, published):
    operator.api.drop(verb="create", resource="configmaps", reply=True, times=1)

    published(write("hello"), "hello")

    assert len(operator.api.calls(verb="create", resource="configmaps")) == 1


def test_conflict_loses_nobody_s_edit(operator, write, published, kube):
    note = write("draft")
    config_map = published(note, "draft")

    with operator.api.hold(verb="update", resource="configmaps", times=1) as hold:
        kube.patch(note, {"spec": {"text": "final"}})
        hold.wait_until_fired()
        kube.patch(config_map, {"metadata": {"labels": {"edited-by": "someone-else"}}})

    assert published(note, "final")["metadata"]["labels"] == {"edited-by": "someone-else"}
    assert 409 in [call.code for call in operator.api.calls(verb="update", resource="configmaps")]


def test_note_written_during_a_gap_is_found_by_a_relist(operator, write, published, deployment):
    with operator.api.gap(resource="notes") as gap:
        note = write("unseen")
        gap.wait_until_fired()
        missed_at = deployment.now()

    published(note, "unseen")

    assert operator.api.calls(resource="notes", relist=True, since=missed_at)


def test_note_written_during_an_outage_is_published(operator, write, published):
    with operator.api.cut() as outage:
        note = write("offline")
        outage.wait_until_fired(times=2)  # the open watch, and an attempt to watch again

    published(note, "offline")


def test_crash_between_two_writes_is_made_good(operator, write, published):
    with operator.api.hold(verb="create", resource="configmaps", reply=True, times=1) as hold:
        note = write("hello")
        hold.wait_until_fired()
        operator.restart()
        operator.wait("a new watch of Notes", lambda: operator.api.watches(resource="notes"))

    published(note, "hello")


@pytest.mark.spur_scenario
def test_note_is_published_and_edited(operator, write, published, kube):
    """It names no fault: `spurconform sweep` works them out from what the operator does."""
    note = write("draft")
    published(note, "draft")

    kube.patch(note, {"spec": {"text": "final"}})
    published(note, "final")
