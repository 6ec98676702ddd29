"""report.yaml, and how results add up to a verdict."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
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
    sources: list[str] | None = None  # of a judgement: the lines of code that make it


class Evidence(Model):
    """Captured before teardown. It goes into files beside report.yaml."""

    started: float | None = None  # the Unix time at which the timeline begins
    timeline: list[Moment] = []
    logs: dict[str, str] = {}
    objects: list[dict[str, Any]] = []
    saved: dict[str, bytes] = {}  # for a merge: its plans, edits and recording, by path


class Attempt(Model):
    """What came of a requirement whose feature is not claimed. It counts towards no verdict."""

    outcome: Outcome
    detail: str | None = None


class Symptom(Model):
    text: str
    expected: str | None = None
    found: str | None = None


class Finding(Model):
    """One cause for which a requirement fails."""

    name: str  # as `knownFindings` takes it
    summary: str
    during: str | None = None  # the scenario that the fault was put into
    proof: str | None = None
    seen: str
    waited: str | None = None
    symptoms: list[Symptom]
    statuses: list[str] = []  # how the samples' status changed
    log: list[str] = []
    usually: str | None = None
    also: list[str] = []  # the other cases that have its symptoms
    plan: str | None = None  # a file, relative to report.yaml
    edit: str | None = None  # likewise: the spec, as the target's `edits` takes it
    replay: str | None = None
    known: str | None = None  # the target's reason for accepting it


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
    blocked_by: str | None = None  # the requirement whose failure kept this one from being judged
    remarks: list[str] | None = None  # such as how many places were tried
    findings: list[Finding] | None = None
    recording: str | None = None  # a file, relative to report.yaml
    rerun: str | None = None
    known_failure: str | None = None
    unclaimed_feature: str | None = None
    cannot_happen: Literal[True] | None = None  # not applicable, as the build never does what it is about
    tried: Attempt | None = None
    evidence: Evidence = Field(default_factory=Evidence)

    @property
    def went_wrong(self) -> bool:
        return self.outcome in ("failed", "error")

    @property
    def was_not_run(self) -> bool:
        """It was not selected, or the run ended first. A test that skips itself gives a reason."""
        return self.outcome == "skipped" and self.reason is None

    @property
    def is_blocked(self) -> bool:
        return bool(self.blocked_by) and self.outcome == "failed"

    @property
    def is_known_failure(self) -> bool:
        return bool(self.known_failure) and self.outcome == "failed"

    @property
    def now_passes(self) -> bool:
        return bool(self.known_failure) and self.outcome == "passed"

    @property
    def url(self) -> str | None:
        """The upstream link, if it is safe to follow. A blocked requirement has not shown that bug."""
        is_safe = re.fullmatch(r"https?://[\w./#?=&%+:@~-]+", self.link)
        return self.link if is_safe and not self.is_blocked else None

    @property
    def source(self) -> str | None:
        """As `owner/name#5`, if the link is to a bug report."""
        found = re.fullmatch(r"https://github\.com/([\w.-]+/[\w.-]+)/(?:issues|pull)/(\d+)", self.link)
        return f"{found[1]}#{found[2]}" if found else None

    @property
    def link_label(self) -> str:
        return "example" if self.source else "docs" if "/docs/" in self.link else "source"

    @property
    def is_advice(self) -> bool:
        """It is not claimed, and did not hold when tried."""
        return bool(self.tried and self.tried.outcome == "failed")

    @property
    def was_judged(self) -> bool:
        return self.went_wrong or self.outcome == "passed"

    @property
    def file_name(self) -> str:
        return safe_name(self.id)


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
    allowances: dict[str, list[str]] = {}  # what the verdict excuses, such as `ignoredFields`
    fingerprint: str | None = None  # of what was tested, if anything was


class Kubernetes(Model):
    cluster: str
    version: str | None = None
    requested: str | None = None  # stands in for the version of a server that never answered

    def __str__(self) -> str:
        version = self.version or f"{self.requested or ''} (never reached)".lstrip()
        return f"{version} ({self.cluster})"


class Report(Model):
    api_version: Literal["spurconform/v1"]
    kind: Literal["ConformanceReport"]
    date: str
    suite_version: str
    edition: int = Field(default=1, ge=1)  # release 0.1.0 wrote none
    implementation: dict[str, str]
    mutant: str | None = None
    kubernetes: Kubernetes
    timing_scale: float = 1
    verdict: Verdict
    profiles: list[ProfileReport]
    results: list[Result]

    @property
    def build(self) -> str:
        return build_name(self.implementation, self.mutant)

    @property
    def caveats(self) -> str:
        """All that weakens the verdict."""
        overrides = {profile.name: profile.timing_overrides for profile in self.profiles}
        notes = [
            timing_note(self.timing_scale, overrides),
            *(self.allowances_of(one.name) for one in self.profiles),
        ]
        return "; ".join(filter(None, notes))

    def allowances_of(self, profile: str) -> str:
        return "".join(
            allowances_note(one.name, one.allowances) for one in self.profiles if one.name == profile
        )

    def timing_note_of(self, profile: str) -> str:
        overrides = {one.name: one.timing_overrides for one in self.profiles if one.name == profile}
        return timing_note(self.timing_scale, overrides)

    def results_of(self, profile: str) -> list[Result]:
        return [result for result in self.results if result.profile == profile]

    def contradictions(self) -> Iterator[str]:
        """A report that a run wrote has none."""
        names = [profile.name for profile in self.profiles]
        for name, count in Counter([*names, *(result.id for result in self.results)]).items():
            if count > 1:
                yield f"it lists {name} {count} times"
        for result in self.results:
            if result.profile not in names:
                yield f"{result.id} belongs to the profile {result.profile}, which it does not list"
        for profile in self.profiles:
            results = self.results_of(profile.name)
            if not results:
                yield f"the profile {profile.name} has no results"
            elif profile.verdict != verdict_of(results):
                yield f"it calls {profile.name} {profile.verdict}, which its results do not bear out"
        if self.verdict != verdict_of(self.results):
            yield f"its verdict is {self.verdict}, which its results do not bear out"


def build_name(implementation: Mapping[str, str], mutant: str | None) -> str:
    name = implementation.get("project", "unnamed")
    version = implementation.get("version", "unspecified")
    if version != "unspecified":  # the presets' default
        name += f" {version}"
    return f"{name} with mutant {mutant}" if mutant else name


def timing_note(scale: float, overrides: Mapping[str, Mapping[str, float]]) -> str:
    """What goes beside a verdict that was not reached with the default timings. `overrides` is by profile."""
    parts = [] if scale == 1 else [f"timing scale {scale:g}"]
    for profile, timings in overrides.items():
        if timings:
            settings = ", ".join(f"{name}={seconds:g}s" for name, seconds in timings.items())
            parts.append(f"{profile} timings set: {settings}")
    return "; ".join(parts)


def allowances_note(profile: str, allowances: Mapping[str, Sequence[str]]) -> str:
    return "; ".join(f"{profile} {key}: {', '.join(values)}" for key, values in allowances.items())


def safe_name(name: str) -> str:
    """A name for a file or an anchor, which cannot lead out of its folder."""
    return re.sub(r"[^\w.-]|^\.|^$", "_", name, flags=re.ASCII)


def verdict_of(results: Sequence[Result]) -> Verdict:
    outcomes = {result.outcome for result in results}
    if "failed" in outcomes:
        return "nonconformant"
    if "error" in outcomes or "passed" not in outcomes:
        return "inconclusive"
    # A core requirement that judged only borrowed parts is not-applicable, and has not been shown either.
    left_out = (
        one.outcome == "skipped"
        or (one.level == "core" and one.outcome != "passed" and not one.cannot_happen)
        for one in results
    )
    return "partial" if any(left_out) else "conformant"


def combine(first: Result, second: Result) -> Result:
    """One entry for two runs of a requirement, such as two of its parameters: the worse one."""
    if first.was_not_run or second.was_not_run:
        return second if first.was_not_run else first
    worse = min(first, second, key=_worst_first)
    return worse.model_copy(update={"seconds": round(first.seconds + second.seconds, 2)})


def _worst_first(result: Result) -> tuple[int, bool, bool, int]:
    tried = WORST_FIRST.index(result.tried.outcome) if result.tried else len(WORST_FIRST)
    return WORST_FIRST.index(result.outcome), result.is_known_failure, result.is_blocked, tried


def identified(*lists: Sequence[ComponentOrigin]) -> list[ComponentOrigin]:
    """Each component once, with its digest if any list has one. A stopped component shows none."""
    found: dict[str, ComponentOrigin] = {}
    for origin in itertools.chain(*lists):
        if origin.name not in found or origin.digest:
            found[origin.name] = origin
    return list(found.values())
