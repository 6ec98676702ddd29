"""Puts the shards of one sweep together."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.report.merge import Facts, require_same, with_plans_in
from pytest_spurconform.sweep.model import Finding, Shards, SweepReport, Tally

T = TypeVar("T")
_COUNTS = ("planned", "run", "left_out", "passed", "in_findings")
_LISTS = ("unconfirmed", "not_fired", "no_verdict", "late")


def joined(named: Mapping[str, SweepReport], folder: Path | None = None) -> SweepReport:
    """The keys name the reports in a refusal. With `folder`, the replay commands take their plans from there."""
    require_same(named, _setup, "are not shards of one sweep", "merge each sweep by itself")
    _require_each_shard_once(named)
    parts = list(named.values())
    reached = next((part for part in parts if part.kubernetes.version), parts[0])
    shards = None
    if reached.shards:
        held = sorted(number for part in parts for number in _held(part))
        shards = Shards(held=held, total=reached.shards.total)
    tallies = _grouped((tally.name, tally) for part in parts for tally in part.scenarios)
    findings = sorted(
        (finding for part in parts for finding in part.findings),
        key=lambda one: (one.scenario, one.turn or 0),
    )
    causes = _grouped((f"{one.scenario} {one.cause or one.plan}", one) for one in findings)
    return reached.model_copy(
        update={
            "date": max(part.date for part in parts),
            "seconds": max(part.seconds for part in parts),
            "shards": shards,
            "scenarios": [_tally(tallies[name]) for name in sorted(tallies)],
            "findings": [_finding(alike, folder) for alike in causes.values()],
        }
    )


def _setup(report: SweepReport) -> Facts:
    for key, value in report.implementation.items():
        if value != "unknown":  # a build that never ran to give its version
            yield f"the implementation's {key}", value
    yield "the mutant", report.mutant or "none"
    yield "the suite's version", report.suite_version
    yield "the cluster", report.kubernetes.cluster
    if report.kubernetes.version:
        yield "the version of Kubernetes", report.kubernetes.version
    yield "the timings", report.timing_note or "the defaults"
    if report.fingerprint:
        yield "the content of the target and the build", report.fingerprint
    yield "the number of shards", report.shards.total if report.shards else 1
    yield "the list of scenarios", [tally.name for tally in report.scenarios]


def _held(report: SweepReport) -> list[int]:
    return report.shards.held if report.shards else [1]


def _require_each_shard_once(named: Mapping[str, SweepReport]) -> None:
    holders = _grouped((str(number), name) for name, report in named.items() for number in _held(report))
    for number, names in holders.items():
        if len(names) > 1:
            raise HarnessError(
                f"{names[0]} and {names[1]} both hold shard {number} of a sweep; name only one"
            )


def _grouped(pairs: Iterable[tuple[str, T]]) -> dict[str, list[T]]:
    groups: dict[str, list[T]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


def _tally(parts: list[Tally]) -> Tally:
    def all_of(key: str) -> Iterator[str]:
        return (line for part in parts for line in getattr(part, key))

    swept = [part for part in parts if not part.error]
    return Tally(
        name=parts[0].name,
        error=next((part.error for part in parts if part.error), None),
        untried=[
            place
            for place in dict.fromkeys(all_of("untried"))
            if all(place in part.untried for part in swept)
        ],
        warnings=list(dict.fromkeys(all_of("warnings"))),
    ).model_copy(
        update={key: sum(getattr(part, key) for part in parts) for key in _COUNTS}
        | {key: list(all_of(key)) for key in _LISTS}
    )


def _finding(alike: list[Finding], folder: Path | None) -> Finding:
    """Each shard confirms a cause for itself. One sweep would have stopped at the first."""
    first, *others = alike
    same_symptom = list(first.same_symptom)
    for other in others:
        same_symptom += [f"{other.trigger} ({other.plan})", *other.same_symptom]
    replay = with_plans_in(folder, first.replay) if folder else first.replay
    return first.model_copy(update={"same_symptom": same_symptom, "replay": replay})
