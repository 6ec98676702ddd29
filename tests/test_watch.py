"""The harness's own watch, against a server whose every answer the test writes."""

import json
import queue
from types import SimpleNamespace

import pytest

from pytest_spurconform import HarnessError, History, Hole, Resource, Timings, Watch
from pytest_spurconform.history.waiter import Waiter
from pytest_spurconform.kube.client import ApiError


def pod(name, version):
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "uid": name, "resourceVersion": version},
    }


class Server:
    """`says` takes an event, or an error with which the stream breaks."""

    def __init__(self):
        self.items, self.version = [pod("a", "1")], "1"
        self.resumed_from = []
        self._next = queue.SimpleQueue()

    def says(self, type, obj=None):
        self._next.put(type if obj is None else json.dumps({"type": type, "object": obj}))

    def request(self, method, path, **query):
        return {"items": self.items, "metadata": {"resourceVersion": self.version}}

    def open(self, method, path, **query):
        self.resumed_from.append(query["resourceVersion"])
        return self

    def __iter__(self):
        while (line := self._next.get()) is not None:
            if isinstance(line, Exception):
                raise line
            yield line

    def shutdown(self):
        self._next.put(None)

    def close(self):
        pass


@pytest.fixture
def rig():
    server, history = Server(), History()
    watch = Watch(Resource(server, "v1", "Pod", "pods", namespaced=False), history=history)
    waiter = Waiter(history, Timings({"reaction": 20, "startup": 60}))
    yield SimpleNamespace(
        server=server,
        watch=watch,
        holes=lambda: [hole.reason for hole in history.spans(Hole)],
        wait=lambda probe: waiter.wait_for("the watch", probe, None, str),
    )
    watch.close()


def seen(watch):
    return [f"{change.type} {change.object['metadata']['name']}" for change in watch.history]


def test_every_version_is_recorded_in_order(rig):
    rig.server.says("MODIFIED", pod("a", "2"))
    rig.server.says("BOOKMARK", {"metadata": {"resourceVersion": "3"}})
    rig.server.says("DELETED", pod("a", "4"))

    rig.wait(lambda: not rig.watch.get("a"))

    assert seen(rig.watch) == ["ADDED a", "MODIFIED a", "DELETED a"]
    assert rig.holes() == []


@pytest.mark.parametrize(
    "trouble", [HarnessError("cut"), ApiError("GET", 503, "busy"), ApiError("GET", 429, "")]
)
def test_broken_stream_goes_on_from_its_last_version_and_leaves_no_hole(rig, trouble):
    rig.server.says("MODIFIED", pod("a", "2"))
    rig.server.says(trouble)
    rig.server.says("ADDED", pod("b", "3"))

    rig.wait(lambda: rig.watch.get("b"))

    assert (rig.server.resumed_from, rig.holes()) == (["1", "2"], [])


def test_expired_watch_lists_again_and_marks_what_it_may_have_missed(rig):
    rig.server.items, rig.server.version = [pod("b", "9")], "9"
    rig.server.says("ERROR", {"code": 410})

    rig.wait(lambda: rig.watch.get("b"))

    assert seen(rig.watch) == ["ADDED a", "DELETED a", "ADDED b"]
    assert rig.holes() == ["the watch of pods expired, and may have skipped versions"]


@pytest.mark.parametrize("death", [ApiError("GET", 403, "forbidden"), KeyError("metadata")])
def test_dead_watch_is_a_hole(rig, death):
    rig.server.says(death)

    rig.wait(lambda: rig.watch.failure)

    assert rig.holes() == [f"the watch of pods has died: {death}"]


def test_catching_up_waits_for_what_the_server_already_has(rig):
    rig.server.items, rig.server.version = [pod("a", "5")], "7"
    rig.server.says("MODIFIED", pod("a", "5"))

    rig.watch.catch_up(20)

    assert (rig.watch.get("a"), rig.holes()) == (pod("a", "5"), [])


def test_watch_that_stays_behind_is_a_hole(rig):
    rig.server.items, rig.server.version = [pod("a", "5")], "7"

    rig.watch.catch_up(0.01)

    assert rig.holes() == ["the watch of pods fell over 0.01 s behind"]
