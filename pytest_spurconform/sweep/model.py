"""sweep.yaml. Later releases must read it, so a field may be added but never changed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import Field

from pytest_spurconform._base import shards
from pytest_spurconform.engine.plan import Document, Fault
from pytest_spurconform.report import facts, stored
from pytest_spurconform.report.model import Evidence, Kubernetes, Model, Moment, build_name, timing_note


class Finding(Model):
    summary: str
    scenario: str
    fault: Fault
    expected: str
    observed: str
    proof: str
    seen: str | None = None  # in how many of how many runs
    plan: str  # a file, relative to sweep.yaml
    replay: str
    known: str | None = None  # the target's reason for accepting it
    # Other plans that ended the same way.
    same_symptom: list[str] = Field(default_factory=list)
    # For merging shards: the plan in words, its place among all, and its name, as `knownFindings` takes it.
    trigger: str | None = None
    turn: int | None = None
    cause: str | None = None
    timeline: list[Moment] = Field(default_factory=list)

    @property
    def facts(self) -> list[tuple[str, str]]:
        is_new = (self.cause or "").startswith("finding-") and not self.known
        rows = [("accepted", self.known), ("scenario", self.scenario), ("proof", self.proof)]
        rows += [("expected", self.expected), ("observed", self.observed)]
        rows += [("seen", (self.seen or "").removeprefix("seen ")), ("also", facts.some(self.same_symptom))]
        rows += [("replay", self.replay), ("accept", facts.acceptance(self.cause or "") if is_new else None)]
        return facts.given(rows)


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
    late: list[str] = Field(default_factory=list)  # among those that passed
    untried: list[str] = Field(default_factory=list)  # the places that no plan was run at
    warnings: list[str] = Field(default_factory=list)

    def is_conclusive(self, *, is_replay: bool, is_a_part: bool = False) -> bool:
        """No plan may be undecided. One must have fired, and in a replay each; a shard may have been given none."""
        needed = self.planned if is_replay else min(self.planned, 1) if is_a_part else 1
        return (
            not (self.error or self.unconfirmed or self.no_verdict)
            and self.passed + self.in_findings >= needed
        )

    def __str__(self) -> str:
        return self.error or (
            f"{self.run} of {self.planned} plans run, {self.left_out} left out; {self.passed} passed"
            f"{f' ({len(self.late)} late)' if self.late else ''}, "
            f"{self.in_findings} in findings, {len(self.unconfirmed)} unconfirmed, "
            f"{len(self.not_fired)} not fired, {len(self.no_verdict)} with no verdict"
        )


class Shards(Model):
    held: list[int]
    total: int = Field(ge=1, le=shards.MOST)

    @property
    def missing(self) -> list[int]:
        return [number for number in range(1, self.total + 1) if number not in self.held]


class SweepReport(Document):
    kind: Literal["SweepReport"]
    date: str
    suite_version: str
    implementation: dict[str, str]
    mutant: str | None = None
    kubernetes: Kubernetes
    timing_scale: float = 1
    timing_overrides: dict[str, dict[str, float]] = Field(default_factory=dict)  # by profile
    ignored_fields: list[str] = Field(default_factory=list)
    fingerprint: str | None = None  # of the content of what was tested
    seconds: float
    shards: Shards | None = None  # the counts are of these shards' plans alone
    scenarios: list[Tally]
    findings: list[Finding]
    is_replay: bool = False
    evidence: dict[str, Evidence] = Field(default_factory=dict, exclude=True)
    """By the id of each plan that went wrong. It goes into files under evidence/."""

    @property
    def build(self) -> str:
        return build_name(self.implementation, self.mutant)

    @property
    def new_findings(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.known]

    @property
    def left_out(self) -> int:
        return sum(tally.left_out for tally in self.scenarios)

    @property
    def headline(self) -> str:
        if not (self.findings or self.is_conclusive):
            return "inconclusive"
        known = len(self.findings) - len(self.new_findings)
        counted = f"{len(self.findings)} finding{'s' * (len(self.findings) != 1)}"
        counted += f" ({known} known)" if known else ""
        return f"partial, {counted}" if self.is_a_part or self.left_out else counted

    @property
    def is_a_part(self) -> bool:
        return bool(self.shards and self.shards.missing)

    @property
    def coverage(self) -> str:
        planned = sum(tally.planned for tally in self.scenarios)
        run = sum(tally.run for tally in self.scenarios)
        decided = sum(tally.passed + tally.in_findings for tally in self.scenarios)
        untried = sum(len(tally.untried) for tally in self.scenarios)
        places = f"; {untried} place{'s' * (untried != 1)} not tried" if untried else ""
        if self.shards and self.is_a_part:
            places += f"; only shard {', '.join(map(str, self.shards.held))} of {self.shards.total}"
        return f"{run} of {planned} plans run, {decided} with a verdict{places}"

    @property
    def is_conclusive(self) -> bool:
        return bool(self.scenarios) and all(
            one.is_conclusive(is_replay=self.is_replay, is_a_part=self.is_a_part) for one in self.scenarios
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
