"""report.yaml, and how results add up to a verdict."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

Outcome = Literal["passed", "failed", "error", "skipped", "not-applicable"]
Verdict = Literal["conformant", "nonconformant", "partial", "inconclusive"]
WORST_FIRST: tuple[Outcome, ...] = ("failed", "error", "skipped", "passed", "not-applicable")


class Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, defer_build=True)


class FiredFault(Model):
    description: str
    proof: str | None = None


class Moment(Model):
    seconds: float
    lane: str
    kind: str
    text: str


class Evidence(Model):
    """Captured before teardown. It goes into files beside report.yaml."""

    timeline: list[Moment] = []
    logs: dict[str, str] = {}
    objects: list[dict[str, Any]] = []


class Result(Model):
    id: str
    profile: str
    level: Literal["core", "extended"]
    outcome: Outcome
    seconds: float = 0
    title: str = ""
    link: str = ""
    reason: str | None = None  # for error, skipped and not-applicable
    faults: list[FiredFault] = []
    expected: str | None = None
    observed: str | None = None
    rerun: str | None = None
    known_failure: str | None = None
    evidence: Evidence = Field(default_factory=Evidence)


class ComponentOrigin(Model):
    name: str
    origin: str  # `reference`, or the implementation's project
    artifact: str | None = None
    digest: str | None = None


class ProfileReport(Model):
    name: str
    verdict: Verdict
    provisional: bool = False
    features: list[str] = []
    components: list[ComponentOrigin] = []
    timing_overrides: dict[str, float] = {}


class Kubernetes(Model):
    cluster: str
    version: str | None = None


class Report(Model):
    api_version: Literal["spurconform/v1"]
    kind: Literal["ConformanceReport"]
    date: str
    suite_version: str
    implementation: dict[str, str]
    mutant: str | None = None
    kubernetes: Kubernetes
    timing_scale: float = 1
    verdict: Verdict
    profiles: list[ProfileReport]
    results: list[Result]


def verdict_of(results: Sequence[Result]) -> Verdict:
    outcomes = {result.outcome for result in results}
    if "failed" in outcomes:
        return "nonconformant"
    if "error" in outcomes or "passed" not in outcomes:
        return "inconclusive"
    # A core requirement that judged only borrowed parts is not-applicable, and has not been shown either.
    left_out = (
        one.outcome == "skipped" or (one.level == "core" and one.outcome != "passed") for one in results
    )
    return "partial" if any(left_out) else "conformant"


def combine(first: Result, second: Result) -> Result:
    """One entry for two runs of a requirement, such as two of its parameters: the worse one."""
    worse = min(first, second, key=lambda result: WORST_FIRST.index(result.outcome))
    return worse.model_copy(update={"seconds": round(first.seconds + second.seconds, 2)})
