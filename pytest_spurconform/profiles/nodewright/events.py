"""Warning events about a drain, whichever of the two event APIs wrote them."""

from collections.abc import Callable, Iterable

from pytest_spurconform import Trial
from pytest_spurconform.kube.client import Json, name_of
from pytest_spurconform.profiles.nodewright.activity import Activity
from pytest_spurconform.profiles.nodewright.condition import BARRIER
from pytest_spurconform.profiles.nodewright.custom_resource import CustomResource
from pytest_spurconform.profiles.nodewright.text import mentioned
from pytest_spurconform.profiles.nodewright.workloads import namespaced_name

# A build that warns before it writes the condition warns again if that pass has to be repeated.
_MOST_ON_A_NODE = 2
# Upstream's first pass also loses the condition to its finalizer patch, and so always warns the resource twice.
_MOST_ON_THE_RESOURCE = 3


def occurrences(events: Iterable[Json]) -> int:
    """Repeats fold into `series` under events.k8s.io, and into `count` under the core API."""
    return sum((event.get("series") or {}).get("count") or event.get("count") or 1 for event in events)


class Events:
    """Each call is about a `node`, or without one about the resource."""

    def __init__(
        self,
        trial: Trial,
        resource: CustomResource,
        activity: Activity,
        touch: Callable[[str | None], None],
    ) -> None:
        self._kube = trial.deployment.kube
        self._judge = trial.judge
        self._objects = trial.objects
        self._resource = resource
        self._activity = activity
        self._touch = touch
        # Both APIs are views of one store, so one watch sees what either wrote.
        self._watch = trial.objects.watch("v1", "Event", fields="type=Warning,reason=Drain")
        trial.at_end(self._delete_ours)

    def warnings(self, node: str | None = None) -> int:
        """How often the barrier has been warned of."""
        return occurrences(self._about(node))

    def wait_for_warning(self, node: str | None = None) -> None:
        with self._judge.prerequisite("NW-14" if node else "NW-12"):
            self.expect_warning(node)

    def expect_warning(self, node: str | None = None, *, beyond: int = 0) -> None:
        warning = "new Warning" if beyond else "Warning"
        self._judge.expect(
            f"a {warning} with reason Drain on {node or self._resource.name}",
            lambda: self.warnings(node) > beyond,
            observed=lambda: f"no {warning} on {'the Node' if node else 'the resource'}",
        )

    def expect_pods_named(self, node: str, pods: Iterable[Json], *, every: bool = True) -> list[str]:
        """A Warning on the node names each pod, or any, as namespace/name. Returns them in its order."""
        wanted = sorted(map(namespaced_name, pods))

        def named() -> list[str] | None:
            most = max((mentioned(wanted, text) for text in self._texts(node)), key=len, default=[])
            return None if every and len(most) < len(wanted) else most

        self.wait_for_warning(node)
        return self._judge.expect(
            f"a Warning on {node} names {'each' if every else 'some'} of {', '.join(wanted)}",
            named,
            observed=lambda: f"its Warnings read {self._texts(node)}",
        )

    def expect_no_repeats(self, node: str | None = None, *, earlier: int = 0) -> None:
        """Apart from `earlier` Warnings, those of the hold's beginning stay the only ones."""
        on_entry = _MOST_ON_A_NODE if node else _MOST_ON_THE_RESOURCE
        self.expect_at_most(earlier + on_entry, node)
        settled = self.warnings(node)
        # events.k8s.io's recorder hides repeats after the second, until the object has a new version.
        self._touch(node)
        self.expect_at_most(settled, node)

    def expect_at_most(self, most: int, node: str | None = None) -> None:
        self._activity.expect_throughout(
            f"{node or self._resource.name} has at most {most} Warnings of the barrier",
            lambda: self.excess(most, node),
        )

    def excess(self, most: int, node: str | None = None) -> str | None:
        """Describes the Warnings if there are more than that."""
        count = self.warnings(node)
        if count <= most:
            return None
        return f"{count} Warnings on {node or self._resource.name}: {self._texts(node)[-1:]}"

    def drain_timeout_warning(self, node: str) -> str | None:
        events = self._about(node, "DrainTimeout") + self._about(None, "DrainTimeout")
        return f"a DrainTimeout event: {events[0].get('message')!r}" if events else None

    def _about(self, node: str | None, action: str = BARRIER) -> list[Json]:
        # Names are new for each test. The core API's recorder sets no action.
        return [
            event
            for event in self._watch.objects
            if event["involvedObject"].get("name") == (node or self._resource.name)
            and (event.get("action") or BARRIER) == action
        ]

    def _texts(self, node: str | None) -> list[str]:
        """Every text that its Warnings have had: a recorder may rewrite an event that it folds into."""
        uids = {event["metadata"]["uid"] for event in self._about(node)}
        versions = [change.object for change in self._watch.history]
        texts = [version.get("message", "") for version in versions if version["metadata"]["uid"] in uids]
        return list(dict.fromkeys(texts))

    def _delete_ours(self) -> None:
        ours = set(map(name_of, self._objects.made))
        for event in self._watch.objects:
            if event["involvedObject"].get("name") in ours:
                self._kube.delete(event)
