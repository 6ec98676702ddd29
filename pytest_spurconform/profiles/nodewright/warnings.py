"""Warning events about a drain, whichever of the two event APIs wrote them."""

from collections.abc import Iterable

from pytest_spurconform.kube.client import Json
from pytest_spurconform.profiles.nodewright.scene import BARRIER, Scene, qualified
from pytest_spurconform.profiles.nodewright.text import mentioned
from pytest_spurconform.testing.trial import Trial

# A build that warns before it writes the condition warns again if that write has to be repeated.
_MOST_ON_ENTRY = 2


def occurrences(events: Iterable[Json]) -> int:
    """Repeats fold into `series` under events.k8s.io, and into `count` under the core API."""
    return sum((event.get("series") or {}).get("count") or event.get("count") or 1 for event in events)


class Warnings(Scene):
    """Each call is about a `node`, or without one about the resource."""

    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        objects = trial.objects
        # Both APIs are views of one store, so one watch sees what either wrote.
        self._events = objects.watch("v1", "Event", fields="type=Warning,reason=Drain")
        objects.at_end(self._delete_events)

    def warnings(self, node: str | None = None) -> int:
        """How often the barrier has been warned of."""
        return occurrences(self._about(node))

    def expect_warning(self, node: str | None = None, *, beyond: int = 0) -> None:
        self.judge.expect(
            f"a {'new ' * bool(beyond)}Warning with reason Drain on {node or self.name}",
            lambda: self.warnings(node) > beyond,
            observed=lambda: f"no {'new ' * bool(beyond)}Warning on {'the Node' if node else 'the resource'}",
        )

    def expect_pods_named(self, node: str, pods: Iterable[Json], *, every: bool = True) -> list[str]:
        """A Warning on the node names each pod, or any, as namespace/name. Returns them in its order."""
        wanted = sorted(map(qualified, pods))

        def named() -> list[str]:
            return max((mentioned(wanted, text) for text in self._texts(node)), key=len, default=[])

        self.expect_warning(node)
        return self.judge.expect(
            f"a Warning on {node} names {'each' if every else 'some'} of {', '.join(wanted)}",
            lambda: named() if named() and (not every or len(named()) == len(wanted)) else None,
            observed=lambda: f"its Warnings read {self._texts(node)}",
        )

    def expect_no_repeats(self, node: str | None = None, *, earlier: int = 0) -> None:
        """Apart from `earlier` Warnings, those of the hold's beginning stay the only ones."""
        self.expect_at_most(earlier + _MOST_ON_ENTRY, node)
        settled = self.warnings(node)
        # events.k8s.io's recorder hides repeats after the second, until the object has a new version.
        self.touch(node)
        self.expect_at_most(settled, node)

    def expect_at_most(self, most: int, node: str | None = None) -> None:
        self.expect_throughout(
            f"{node or self.name} has at most {most} Warnings of the barrier",
            lambda: (count := self.warnings(node)) > most and f"{count} Warnings: {self._texts(node)[-1]!r}",
        )

    def drain_timeout_warning(self, node: str) -> str | None:
        events = self._about(node, "DrainTimeout") + self._about(None, "DrainTimeout")
        return f"a DrainTimeout event: {events[0].get('message')!r}" if events else None

    def _about(self, node: str | None, action: str = BARRIER) -> list[Json]:
        # Names are new for each test. The core API's recorder sets no action.
        return [
            event
            for event in self._events.objects
            if event["involvedObject"].get("name") == (node or self.name)
            and (event.get("action") or BARRIER) == action
        ]

    def _texts(self, node: str | None) -> list[str]:
        """Every text that its Warnings have had: a recorder may rewrite an event that it folds into."""
        uids = {event["metadata"]["uid"] for event in self._about(node)}
        versions = [change.object for change in self._events.history]
        return list(
            dict.fromkeys(one.get("message", "") for one in versions if one["metadata"]["uid"] in uids)
        )

    def _delete_events(self) -> None:
        ours = {self.name, *(pod["spec"]["nodeName"] for pod in self.pods)}
        for event in self._events.objects:
            if event["involvedObject"].get("name") in ours:
                self.kube.delete(event)
