"""The resource's Blocked condition."""

from collections.abc import Callable
from dataclasses import dataclass

from pytest_spurconform.kube.client import Json, condition, is_true
from pytest_spurconform.profiles.nodewright.scene import BARRIER, Scene
from pytest_spurconform.profiles.nodewright.text import mentioned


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
    if not (found := condition(resource, "Blocked")) or not is_true(resource, "Blocked"):
        return None
    return Blocked(*(found.get(key, "") for key in ("reason", "message", "lastTransitionTime")))


class BlockedCondition(Scene):
    def expect_blocked(self, reason: str | None = BARRIER) -> Blocked:
        """The condition as it first appeared with that reason, or with any."""
        return self.judge.expect(
            f"Blocked=True{f' with reason {reason}' if reason else ''}",
            lambda: next((seen for seen in self._states() if seen and reason in (None, seen.reason)), None),
            observed=self._describe_blocked,
        )

    def expect_dependency_blocked(self) -> Blocked:
        return self.expect_blocked("DependencyUninstalled")

    def expect_message(self, what: str, holds: Callable[[Blocked], object]) -> Blocked:
        """The barrier's condition comes to have such a message."""
        self.expect_blocked()
        return self.judge.expect(
            f"the condition's message {what}",
            lambda: (
                now if (now := _blocked(self.resource)) and now.reason == BARRIER and holds(now) else None
            ),
            observed=self._describe_blocked,
        )

    def expect_unchanged(self, blocked: Blocked) -> None:
        """Every version of the resource since the first with that condition has it, and goes on having it."""

        def change() -> str | None:
            states = self._states()
            others = [seen for seen in states[states.index(blocked) :] if seen != blocked]
            return f"it became {others[0] or 'absent'}" if others else None

        self.expect_throughout(f"the condition stays {blocked}", change)

    def expect_no_writes(self) -> None:
        before = len(self.history)
        self.expect_throughout(
            "the resource keeps its resourceVersion",
            lambda: len(self.history) > before and "it was written again, though nothing had changed",
        )

    def expect_cleared(self) -> None:
        """The barrier was reported, and no longer is."""
        self.expect_blocked()
        self.judge.expect(
            "Blocked is no longer True",
            lambda: self.resource and not _blocked(self.resource),
            observed=lambda: f"it is still {self._describe_blocked()}",
        )

    def expect_barrier_described(self, reason: str = BARRIER) -> None:
        """The CRD's text has the phases, the reason and, where there is one, the timeout that does not apply."""
        fields = self.spec_schema()
        text = fields.get("podNonInterruptLabels", {}).get("description", "")
        wanted = ["Pending", "Running", reason, *(["timeout"] if "drainConfig" in fields else [])]
        missing = [word for word in wanted if not mentioned([word], text)]
        self.judge.expect_that(
            f"the description of podNonInterruptLabels mentions {', '.join(wanted)}",
            not missing,
            f"it lacks {', '.join(missing)}: {text!r}",
        )

    def ever_blocked(self) -> Blocked | None:
        return next(filter(None, self._states()), None)

    def _states(self) -> list[Blocked | None]:
        return [_blocked(version) for version in self.history]

    def _describe_blocked(self) -> str:
        if now := _blocked(self.resource):
            return str(now)
        present = self.resource.get("status", {}).get("conditions") or []
        others = ", ".join(f"{one['type']}={one['status']}/{one.get('reason')}" for one in present)
        return f"no Blocked=True condition; the resource has {others or 'no condition at all'}"
