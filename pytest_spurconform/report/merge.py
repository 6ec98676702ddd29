"""Puts reports of one build together: shards into runs, and runs side by side."""

import functools
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.report import model, prerequisites
from pytest_spurconform.report.model import ProfileReport, Report, Result

R = TypeVar("R")
Facts = Iterator[tuple[str, object]]
_PLAN_OPTION = re.compile(r"'?--spur-plan=(?:.*?/)?(plans/[\w-]+\.yaml)'?")


def runs(reports: Mapping[str, Report]) -> list[Report]:
    """One report for each cluster and version. The keys name the reports in a refusal."""
    require_same(reports, _edition, "are of different editions", "run both with the same --spur-edition")
    require_same(reports, _build, "are of different builds", "see them side by side with --compare")
    shards: defaultdict[tuple[str, str], dict[str, Report]] = defaultdict(dict)
    for name, report in reports.items():
        same_run = shards[report.kubernetes.cluster, _version(report, reports.values())]
        if report not in same_run.values():  # a copy counts once
            same_run[name] = report
    return [_joined(shards[key]) for key in sorted(shards, key=lambda key: (key[0], _natural(key[1])))]


def name_of(run: Report) -> str:
    where = run.kubernetes
    return model.safe_name(f"{where.cluster}-{where.version or where.requested or 'unreached'}")


def with_plans_in(folder: Path, command: str) -> str:
    return _PLAN_OPTION.sub(lambda found: shlex.quote(f"--spur-plan={folder / found[1]}"), command)


def in_order(results: Iterable[Result]) -> list[Result]:
    """Profiles keep the order in which the reports have them."""
    by_profile: defaultdict[str, list[Result]] = defaultdict(list)
    for result in results:
        by_profile[result.profile].append(result)
    ordered = []
    for same_profile in by_profile.values():
        ordered += sorted(same_profile, key=lambda result: _natural(result.id))
    return ordered


def _natural(text: str) -> list[str]:
    return [part.zfill(12) if part.isdigit() else part for part in re.findall(r"\d+|\D+", text.lstrip("v"))]


def _version(report: Report, others: Iterable[Report]) -> str:
    """A shard that never reached its server belongs to the one run that fits what it asked for."""
    where = report.kubernetes
    wanted = _natural(where.requested or "")
    fitting = set()
    for other in others:
        version = other.kubernetes.version
        if (
            version
            and other.kubernetes.cluster == where.cluster
            and _natural(version)[: len(wanted)] == wanted
        ):
            fitting.add(version)
    return where.version or (fitting.pop() if len(fitting) == 1 else where.requested or "")


def _edition(report: Report) -> Facts:
    yield "the edition", report.edition


def _build(report: Report) -> Facts:
    for key in ("organization", "project", "version"):
        value = report.implementation.get(key)
        if value != "unknown":  # a build that never ran to give its version
            yield f"the implementation's {key}", value
    yield "the mutant", report.mutant or "none"
    yield "the suite's version", report.suite_version
    for profile in report.profiles:
        for part in profile.components:
            name = f"{profile.name}'s {part.name}"
            yield f"the origin of {name}", part.origin
            # One build has a binary's hash on `local` and an image's digest elsewhere. The reference's images
            # are built anew on each machine; the suite's version names them.
            if part.digest and part.origin != "reference":
                yield f"the digest of {name} on {report.kubernetes.cluster}", part.digest


def _settings(report: Report) -> Facts:
    yield "the timing scale", report.timing_scale
    for profile in report.profiles:
        yield f"{profile.name}'s list of features", sorted(profile.features)
        yield f"{profile.name}'s set of timings", profile.timing_overrides
        if profile.fingerprint:
            yield f"the fingerprint of {profile.name}'s target and build", profile.fingerprint


def require_same(reports: Mapping[str, R], facts: Callable[[R], Facts], problem: str, mend: str) -> None:
    first: dict[str, tuple[str, object]] = {}
    for name, report in reports.items():
        for fact, value in facts(report):
            other, expected = first.setdefault(fact, (name, value))
            if value != expected:
                raise HarnessError(
                    f"{other} and {name} {problem}: {fact} is {expected} in one and {value} in the other; {mend}"
                )


def _joined(named: Mapping[str, Report]) -> Report:
    require_same(
        named, _settings, "are not shards of one run", "run them with the same target, build and settings"
    )
    shards = list(named.values())
    entries: defaultdict[str, list[Result]] = defaultdict(list)
    for shard in shards:
        for result in shard.results:
            entries[result.id].append(result)
    combined = [functools.reduce(model.combine, same) for same in entries.values()]
    results = in_order(prerequisites.settled(combined))
    reached = next((shard for shard in shards if shard.kubernetes.version), shards[0])
    whole = reached.model_copy(
        update={
            "date": max(shard.date for shard in shards),
            "verdict": model.verdict_of(results),
            "results": results,
        }
    )
    whole.profiles = [_profile(name, shards, whole) for name in dict.fromkeys(one.profile for one in results)]
    return whole


def _profile(name: str, shards: list[Report], whole: Report) -> ProfileReport:
    verdict = model.verdict_of(whole.results_of(name))
    parts = []
    for shard in shards:
        parts += [profile for profile in shard.profiles if profile.name == name]
    components = model.identified(*(part.components for part in parts))
    first = parts[0] if parts else ProfileReport(name=name, verdict=verdict)
    allowances: dict[str, list[str]] = {}
    for part in parts:
        for key, values in part.allowances.items():
            allowances[key] = list(dict.fromkeys([*allowances.get(key, []), *values]))
    fingerprint = next((part.fingerprint for part in parts if part.fingerprint), None)
    return first.model_copy(
        update={
            "verdict": verdict,
            "components": components,
            "allowances": allowances,
            "fingerprint": fingerprint,
        }
    )
