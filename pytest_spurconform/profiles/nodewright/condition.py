"""The resource's Blocked condition."""

from collections.abc import Callable
from dataclasses import dataclass

from pytest_spurconform import Trial
from pytest_spurconform.kube.client import Json, condition, is_true
from pytest_spurconform.profiles.nodewright.activity import Activity
from pytest_spurconform.profiles.nodewright.custom_resource import CustomResource, is_empty_patch
from pytest_spurconform.profiles.nodewright.text import mentioned

BARRIER = "NonInterruptPodsRunning"


@dataclass(frozen=True)
class Blocked:
    """Blocked=True, as one version of the resource has it."""

    reason: str
    message: str
    since: str

    def names(self, *identifiers: str) -> list[str]:
        return mentioned(identifiers, self.message)

    def __str__(self) -> str:
        return f"Blocked=True/{self.reason} since {self.since}: {self.message!r}"


def _blocked(resource: Json) -> Blocked | None:
    found = condition(resource, "Blocked") or {}
    if found.get("status") != "True":
        return None
    return Blocked(found.get("reason", ""), found.get("message", ""), found.get("lastTransitionTime", ""))


class BlockedCondition:
    def __init__(self, trial: Trial, resource: CustomResource, activity: Activity) -> None:
        self._deployment = trial.deployment
        self._judge = trial.judge
        self._resource = resource
        self._activity = activity
        self._legacy_type = f"{resource.group}/Blocked"

    def wait_until_blocked(self) -> Blocked:
        with self._judge.prerequisite("NW-5"):
            return self.expect_blocked()

    def wait_until_named(self, *nodes: str) -> Blocked:
        """The barrier's condition as it first named any of them."""
        self.wait_until_blocked()
        with self._judge.prerequisite("NW-6"):
            return self._judge.wait_for(
                f"the condition's message names {' or '.join(nodes)}",
                lambda: next((seen for seen in self.with_reason(BARRIER) if seen.names(*nodes)), None),
                observed=self.describe,
            )

    def wait_until_dependency_blocked(self) -> Blocked:
        with self._judge.prerequisite("NW-22"):
            return self.expect_dependency_blocked()

    def observe(self, reason: str | None = None) -> Blocked | None:
        """Gives the condition time to appear, and judges nothing."""
        return self._judge.observe(lambda: self.ever_blocked(reason), self._judge.timings["reaction"])

    def expect_blocked(self, reason: str | None = BARRIER) -> Blocked:
        """The condition as it first appeared with that reason, or with any."""
        return self._judge.expect(
            f"Blocked=True with reason {reason}" if reason else "Blocked=True",
            lambda: self.ever_blocked(reason),
            observed=self.describe,
        )

    def expect_dependency_blocked(self) -> Blocked:
        return self.expect_blocked("DependencyUninstalled")

    def expect_message(self, what: str, holds: Callable[[Blocked], object]) -> Blocked:
        """The barrier's condition comes to have such a message."""

        def matching() -> Blocked | None:
            latest = _blocked(self._resource.latest)
            return latest if latest and latest.reason == BARRIER and holds(latest) else None

        self.wait_until_blocked()
        return self._judge.expect(f"the condition's message {what}", matching, observed=self.describe)

    def expect_unchanged(self, blocked: Blocked) -> None:
        """Every version of the resource since the first with that condition has it, and goes on having it."""

        def change() -> str | None:
            states = self._states()
            others = [seen for seen in states[states.index(blocked) :] if seen != blocked]
            return f"it became {others[0] or 'absent'}" if others else None

        self._activity.expect_throughout(f"the condition stays {blocked}", change)

    def expect_no_writes(self) -> None:
        since = self._deployment.now()

        def first_write() -> str | None:
            # Upstream sends an empty patch on every pass while a node has run no stage.
            writes = [write for write in self._resource.accepted_writes(since) if not is_empty_patch(write)]
            if not writes:
                return None
            effect = "changed nothing" if writes[0].changed_nothing else "made a new version"
            return f"the operator sent {writes[0]}, which {effect}"

        self._activity.expect_throughout("the resource is not written", first_write)

    def expect_cleared(self) -> None:
        """The barrier was reported, and no longer is."""
        self.wait_until_blocked()
        self._judge.expect(
            "Blocked is no longer True",
            lambda: self._resource.latest and not _blocked(self._resource.latest),
            observed=lambda: f"it is still {self.describe()}",
        )

    def plant_legacy_copy(self) -> None:
        """Copies the condition to its old, prefixed type, as a build from before an upgrade would have left it."""
        self._activity.let_settle()
        conditions = self._resource.latest["status"]["conditions"]
        copies = [one | {"type": self._legacy_type} for one in conditions if one["type"] == "Blocked"]
        others = [one for one in conditions if one["type"] != self._legacy_type]
        patch = {"status": {"conditions": others + copies}}
        planted = self._resource.patch(patch, f"adds the condition {self._legacy_type}", "status")
        self._judge.wait_for("the watch to show it", lambda: planted in self._resource.versions)

    def expect_legacy_copy_cleared(self) -> None:
        self._judge.expect(
            f"{self._legacy_type} is no longer True",
            lambda: not is_true(self._resource.latest, self._legacy_type),
            observed=lambda: f"{self._legacy_type} is left behind",
        )

    def ever_blocked(self, reason: str | None = None) -> Blocked | None:
        return next(iter(self.with_reason(reason)), None)

    def with_reason(self, reason: str | None) -> list[Blocked]:
        """The condition in each version that had it with that reason, or with any."""
        return [seen for seen in self._states() if seen and reason in (None, seen.reason)]

    def describe(self) -> str:
        latest = self._resource.latest
        blocked = _blocked(latest)
        if blocked:
            return str(blocked)
        present = latest.get("status", {}).get("conditions") or []
        others = ", ".join(f"{one['type']}={one['status']}/{one.get('reason')}" for one in present)
        return f"no Blocked=True condition; the resource has {others or 'no condition at all'}"

    def _states(self) -> list[Blocked | None]:
        return [_blocked(version) for version in self._resource.versions]
