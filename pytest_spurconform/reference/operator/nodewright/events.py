"""Warning events, each written once however often it is asked for."""

from pytest_spurconform.reference.common.kube import Json, Kube, Resource
from pytest_spurconform.reference.common.objects import micro_time_now
from pytest_spurconform.reference.operator.nodewright.model import digest

EVENTS = Resource("events.k8s.io/v1", "events")
_REMEMBERED = 10_000
_LONGEST_NOTE = 1024  # the API server refuses more


class Events:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._written: set[str] = set()  # only saves requests: the name is what prevents a second event

    async def warn(self, kind: Json, obj: Json, action: str, note: str, occasion: object) -> None:
        """`kind` holds the object's apiVersion and kind. An `occasion` that was warned of is skipped."""
        name = obj["metadata"]["name"]
        uid = obj["metadata"]["uid"]
        event_name = f"drain.{digest(uid, action, occasion)}"
        if event_name in self._written:
            return
        event = {
            "metadata": {"name": event_name, "namespace": "default"},
            "eventTime": micro_time_now(),
            "reportingController": "nodewright-controller",
            "reportingInstance": "nodewright-controller",
            "regarding": kind | {"name": name, "uid": uid},
            "type": "Warning",
            "reason": "Drain",
            "action": action,
            "note": note[:_LONGEST_NOTE],
        }
        await self._kube.create(EVENTS, event)
        if len(self._written) >= _REMEMBERED:
            self._written.clear()
        self._written.add(event_name)
