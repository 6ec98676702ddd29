"""Saved plans and sweep.yaml. Later releases must read both, so a field may be added but never changed."""

import hashlib
from pathlib import Path
from typing import Literal, Self, TypeVar

import yaml
from pydantic import Field, ValidationError, model_validator

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.report.model import Kubernetes, Model, Moment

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
            raise ValueError(
                f"`{wanted}` needs {', or '.join(' and '.join(sorted(keys)) for keys in needed)}"
            )
        return self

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
    same_symptom: list[str] = Field(
        default_factory=list
    )  # other plans that ended the same way, and were run once
    timeline: list[Moment] = Field(default_factory=list)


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


D = TypeVar("D", bound=Document)


def write(document: Document, file: Path) -> None:
    data = document.model_dump(by_alias=True, exclude_none=True)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(yaml.safe_dump(data, sort_keys=False, allow_unicode=True, width=120), encoding="utf-8")


def read(kind: type[D], file: Path) -> D:
    try:
        return kind.model_validate(yaml.safe_load(file.read_bytes()))
    except OSError as error:
        raise HarnessError(f"cannot read {file}: {error.strerror}") from None
    except yaml.YAMLError:
        problem = "it is not YAML"
    except ValidationError as error:
        first = error.errors()[0]
        problem = ": ".join([*map(str, first["loc"]), first["msg"].removeprefix("Value error, ")])
    raise HarnessError(f"{file} is not a {kind.__name__} ({problem}); name a file that a sweep wrote")
