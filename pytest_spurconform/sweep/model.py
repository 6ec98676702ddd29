"""Saved plans and sweep.yaml. Later releases must read both, so a field may be added but never changed."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from pytest_spurconform.report import stored, text
from pytest_spurconform.report.model import Kubernetes, Model, Moment, timing_note

Fault = Literal[
    "handover", "crash", "gap", "cut", "lost-reply", "error", "wipe", "failover", "conflict", "restart"
]
_TRIGGERS = {"gap": "event", **dict.fromkeys(["crash", "lost-reply", "error", "conflict"], "call")}
_SENTENCES = {
    "crash": "{who} crashes just after {what}",
    "lost-reply": "the reply to {what} is lost",
    "error": "{what} fails once",
    "conflict": "{what} meets a conflict",
    "gap": "{who}'s watch misses {what} and expires",
    "cut": "{who} is cut off from the API server {what}",
    "restart": "{who} restarts {what}",
    "wipe": "{who} loses its state {what}",
    "handover": "the leader of {who} stops {what}",
    "failover": "the leader of {who} is killed {what}",
}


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

    @model_validator(mode="after")
    def _has_its_trigger(self) -> Self:
        wanted = _TRIGGERS.get(self.fault, "step")
        if [name for name in ("call", "event", "step") if getattr(self, name) is not None] != [wanted]:
            raise ValueError(f"the fault {self.fault} takes `{wanted}`, and no other trigger")
        needed = {"event": [{"resource", "event"}], "call": [{"method"}, {"verb", "resource"}]}.get(wanted)
        if needed and not any(keys <= getattr(self, wanted).keys() for keys in needed):
            choices = [" and ".join(sorted(keys)) for keys in needed]
            raise ValueError(f"`{wanted}` needs {', or '.join(choices)}")
        return self

    def as_yaml(self) -> str:
        return text.as_yaml(self.model_dump(by_alias=True, exclude_none=True))

    @property
    def id(self) -> str:
        trigger = sorted((self.call or self.event or {}).items()), self.step, self.occurrence
        return f"{self.fault}-{digest(self.scenario, self.component, trigger)}"

    def __str__(self) -> str:
        nth = _ordinal(self.occurrence)
        if self.event:
            what = f"the {nth} {self.event['event']} of {self.event['resource']}"
        elif self.call and "method" in self.call:
            what = f"the {nth} {self.call['method']} call"
        elif self.call:
            path = "/".join(filter(None, [self.call["resource"], self.call.get("subresource")]))
            whose = "its" if self.fault == "crash" else f"{self.component}'s"
            what = f"{whose} {nth} {self.call['verb']} of {path}"
        elif self.step:
            what = f'after the {f"{nth} " * (self.occurrence > 1)}step "{self.step}"'
        else:
            what = "as the scenario starts"
        return _SENTENCES[self.fault].format(who=self.component, what=what)


def _ordinal(number: int) -> str:
    return f"{number}{'th' if 10 < number % 100 < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


class Finding(Model):
    summary: str
    scenario: str
    fault: Fault
    expected: str
    observed: str
    proof: str
    plan: str  # a file, relative to sweep.yaml
    replay: str
    # Other plans that ended the same way, and were run once.
    same_symptom: list[str] = Field(default_factory=list)
    timeline: list[Moment] = Field(default_factory=list)
    logs: dict[str, str] = Field(default_factory=dict, exclude=True)  # by component; they go under evidence/


class Tally(Model):
    """`planned` is `run` + `left_out`. Of those run, some `passed`; the next four say why others did not."""

    name: str
    error: str | None = None  # why the scenario could not be swept
    planned: int = 0
    run: int = 0
    left_out: int = 0
    passed: int = 0
    in_findings: int = 0
    unconfirmed: list[str] = Field(default_factory=list)
    not_fired: list[str] = Field(default_factory=list)
    no_verdict: list[str] = Field(default_factory=list)

    def __str__(self) -> str:
        return self.error or (
            f"{self.run} of {self.planned} plans run, {self.left_out} left out; {self.passed} passed, "
            f"{self.in_findings} in findings, {len(self.unconfirmed)} unconfirmed, "
            f"{len(self.not_fired)} not fired, {len(self.no_verdict)} with no verdict"
        )


class SweepReport(Document):
    kind: Literal["SweepReport"]
    date: str
    suite_version: str
    implementation: dict[str, str]
    mutant: str | None = None
    kubernetes: Kubernetes
    timing_scale: float = 1
    timing_overrides: dict[str, dict[str, float]] = Field(default_factory=dict)  # by profile
    seconds: float
    scenarios: list[Tally]
    findings: list[Finding]
    is_replay: bool = False

    @property
    def is_conclusive(self) -> bool:
        """A scenario with no plan that passed shows nothing, nor does a saved plan that did not plainly pass."""
        return bool(self.scenarios) and all(
            not tally.error and tally.passed >= (tally.planned if self.is_replay else 1)
            for tally in self.scenarios
        )

    @property
    def timing_note(self) -> str:
        return timing_note(self.timing_scale, self.timing_overrides)

    def as_yaml(self) -> str:
        return stored.dump(self.model_dump(by_alias=True, exclude_none=True), "findings")

    def contradictions(self) -> Iterator[str]:
        """A report that a sweep wrote has none."""
        if "is_replay" not in self.model_fields_set:  # the last key in release 0.1.0
            yield "isReplay is missing"
        found_in = {finding.scenario for finding in self.findings}
        if found_in != {tally.name for tally in self.scenarios if tally.in_findings}:
            yield "its findings are not those that its scenarios count"
        for tally in self.scenarios:
            undecided = len(tally.unconfirmed) + len(tally.not_fired) + len(tally.no_verdict)
            ended = tally.passed + tally.in_findings + undecided
            if tally.run != ended or tally.planned != tally.run + tally.left_out:
                yield f"the counts of {tally.name} do not add up"


def read_report(file: Path) -> SweepReport:
    report = stored.load(SweepReport, file, "SweepReport", "findings")
    cause = next(report.contradictions(), None)
    if cause:
        raise stored.contradiction(file, cause)
    return report
