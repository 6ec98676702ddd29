"""Which Nodes take no new pods, whoever cordoned them."""

from pytest_spurconform import Trial
from pytest_spurconform.kube.client import Json, name_of
from pytest_spurconform.kube.watch import Watch
from pytest_spurconform.profiles.nodewright.activity import Activity


class Cordons:
    def __init__(self, trial: Trial, nodes: Watch, activity: Activity) -> None:
        self._kube = trial.deployment.kube
        self._judge = trial.judge
        self._nodes = nodes
        self._activity = activity

    def place(self, node: str) -> None:
        """As `kubectl cordon` does."""
        stored = self._judge.wait_for(f"Node {node}", lambda: self._nodes.get(node))
        cordoned = self._kube.patch(stored, {"spec": {"unschedulable": True}})
        self._judge.note("test", "change", f"cordons {node}")
        self._judge.wait_for("the watch to show it", lambda: _is_cordoned(self._nodes.get(node) or {}))
        self._activity.let_see("nodes", cordoned, self._judge.timings["reaction"])

    def expect_never_lifted(self, node: str, whose: str) -> None:
        def lapse() -> str | None:
            states = list(map(_is_cordoned, self._nodes.versions(node)))
            return None if all(states[states.index(True) :]) else f"{node} was made schedulable"

        self._activity.expect_throughout(f"{node} keeps the cordon of {whose}", lapse)

    def expect_stored(self, node: str, moment: str) -> None:
        is_stored = _is_cordoned(self._kube.nodes.get(node) or {})
        self._judge.expect_that(f"{node} is cordoned {moment}", is_stored, f"{node} is still schedulable")

    def expect_only_one(self, *, since: float = 0) -> None:
        """Of nodes that are all held, so that none can finish and pass its slot on."""

        def cordoned() -> list[str]:
            versions = [change.object for change in self._nodes.history if change.time >= since]
            return sorted({name_of(version) for version in versions if _is_cordoned(version)})

        def excess() -> str | None:
            names = cordoned()
            return f"{len(names)} nodes were cordoned: {', '.join(names)}" if len(names) > 1 else None

        with self._judge.prerequisite("NW-2"):
            self._judge.wait_for("a node to be cordoned", cordoned)
        self._activity.expect_throughout("only one node is cordoned", excess)


def _is_cordoned(node: Json) -> bool:
    return bool(node.get("spec", {}).get("unschedulable"))
