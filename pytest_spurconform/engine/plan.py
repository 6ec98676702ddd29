"""A saved plan. Later releases must read it, so a field may be added but never changed."""

import hashlib
from collections.abc import Callable
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from pytest_spurconform.engine.scenario import Scenario
from pytest_spurconform.report import text
from pytest_spurconform.report.model import Model

Fault = Literal[
    "none",
    "crash",
    "lost-reply",
    "slow-reply",
    "error",
    "conflict",
    "gap",
    "lag",
    "stale",
    "hide",
    "watch-error",
    "watch-hang",
    "cut",
    "restart",
    "wipe",
    "handover",
    "failover",
    "usurp",
    "down",
    "vacancy",
    "desertion",
    "webhook",
]
# For each fault: the keys that say where it goes, and its sentence.
_FAULTS: dict[Fault, tuple[tuple[str, ...], str]] = {
    "none": ((), "nothing disturbs {who}"),
    "crash": (("call",), "{who} crashes just after {what}"),
    "lost-reply": (("call",), "the reply to {what} is lost"),
    "slow-reply": (("call",), "the reply to {what} is slow"),
    "error": (("call",), "{what} fails once"),
    "conflict": (("call",), "{what} meets a conflict"),
    "gap": (("event",), "{who}'s watch misses {what} and expires"),
    "lag": (("event",), "{who}'s watch lags from {what}"),
    "stale": (
        ("step", "resource", "edit", "side"),
        "{who} restarts and sees {resource} as they were just {side} the scenario's {edit} change",
    ),
    "hide": (("step", "resource", "waits"), "{who} never sees the state that {resource} get {what}"),
    "watch-error": (("step", "resource"), "{who} restarts and its watch of {resource} fails to open"),
    "watch-hang": (("step", "resource"), "{who} restarts and its watch of {resource} is slow to open"),
    "cut": (("step",), "{who} is cut off from the API server {what}"),
    "restart": (("step",), "{who} restarts {what}"),
    "wipe": (("step",), "{who} loses its state {what}"),
    "handover": (("step",), "the leader of {who} stops {what}"),
    "failover": (("step",), "the leader of {who} is killed {what}"),
    "usurp": (("step",), "the leader of {who} loses its Lease {what}"),
    "down": (("step",), "{who} is down during the change that comes {what}"),
    "vacancy": (("step",), "no replica of {who} leads during the change that comes {what}"),
    "desertion": (("step",), "the leader of {who} is killed just after the change that comes {what}"),
    "webhook": (("step",), "a call to an optional webhook fails {what}"),
}
_PLACE_KEYS = ("call", "event", "step", "resource", "edit", "side", "waits")
_NEEDED_INSIDE = {"event": [{"resource", "event"}], "call": [{"method"}, {"verb", "resource"}]}


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:8]


class Document(Model):
    api_version: Literal["spurconform/v1"]


class SweepPlan(Document):
    """One fault, and its trigger: the `occurrence`th such `call`, watch `event` or `step`."""

    kind: Literal["SweepPlan"]
    scenario: str  # PROFILE/TEST
    component: str
    fault: Fault
    call: dict[str, str] | None = None  # verb, group, resource and subresource; or route and method
    event: dict[str, str] | None = None  # resource and event
    step: str | None = None  # a wait of the scenario, with names masked; "" is the scenario's start
    occurrence: int = Field(default=1, ge=1)
    resource: str | None = None  # of a fault that comes at a step and acts on one resource
    edit: int | None = Field(default=None, ge=1)  # stale: which of the scenario's changes of that resource
    side: Literal["before", "after"] | None = None  # stale: of that change
    waits: int | None = Field(default=None, ge=1)  # hide: how many steps wait for the hidden state
    definition: Scenario | None = None  # of a scenario that a run made up, such as one with a generated edit

    @model_validator(mode="after")
    def _has_its_trigger(self) -> Self:
        wanted, _ = _FAULTS[self.fault]
        if tuple(key for key in _PLACE_KEYS if getattr(self, key) is not None) != wanted:
            keys = ", ".join(f"`{key}`" for key in wanted)
            raise ValueError(
                f"the fault {self.fault} takes {f'{keys}, and no other' if keys else 'no'} trigger"
            )
        for key, choices in _NEEDED_INSIDE.items():
            if key in wanted and not any(needed <= getattr(self, key).keys() for needed in choices):
                listed = ", or ".join(" and ".join(sorted(needed)) for needed in choices)
                raise ValueError(f"`{key}` needs {listed}")
        return self

    def as_yaml(self, redact: Callable[[Any], Any] = lambda data: data) -> str:
        data = self.model_dump(by_alias=True, exclude_none=True, exclude={"definition"})
        if self.definition:
            data["definition"] = self.definition.model_dump(by_alias=True, exclude_defaults=True)
        return text.as_yaml(redact(data))

    @property
    def id(self) -> str:
        trigger = (sorted((self.call or self.event or {}).items()), self.step, self.occurrence)
        more = [self.resource, self.edit, self.side, self.waits] if self.resource else []
        return f"{self.fault}-{digest(self.scenario, self.component, trigger, *more)}"

    @property
    def place(self) -> str:
        """The verb and resource, or the like. Each place gets a turn before any gets a second."""
        if self.call:
            return f"{self.component}'s {self._call_name}"
        if self.event or self.fault in ("watch-error", "watch-hang"):
            return f"{self.component}'s watch of {self.event['resource'] if self.event else self.resource}"
        return " ".join(filter(None, [self.fault, self.resource, "for", self.component]))

    @property
    def _call_name(self) -> str:
        assert self.call
        if "method" in self.call:
            return f"{self.call['method']} call"
        path = "/".join(filter(None, [self.call["resource"], self.call.get("subresource")]))
        return f"{self.call['verb']} of {path}"

    def __str__(self) -> str:
        nth = _ordinal(self.occurrence)
        if self.event:
            what = f"the {nth} {self.event['event']} of {self.event['resource']}"
        elif self.call and "method" in self.call:
            what = f"the {nth} {self._call_name}"
        elif self.call:
            whose = "its" if self.fault == "crash" else f"{self.component}'s"
            what = f"{whose} {nth} {self._call_name}"
        elif self.step:
            what = f'after the {f"{nth} " * (self.occurrence > 1)}step "{self.step}"'
        else:
            what = "as the scenario starts"
        _, sentence = _FAULTS[self.fault]
        return sentence.format(
            who=self.component,
            what=what,
            resource=self.resource,
            side=self.side,
            edit=_ordinal(self.edit or 0),
        )


def _ordinal(number: int) -> str:
    ending = "th" if 10 < number % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{ending}"
