"""Gathers results into the report. Under xdist this runs in the controlling process alone."""

import contextlib
from collections import defaultdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import pytest

from pytest_spurconform import profiles
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.report import files, model, text
from pytest_spurconform.report.model import ComponentOrigin, Report, Result
from pytest_spurconform.run import provenance
from pytest_spurconform.run.config import RunConfig
from pytest_spurconform.run.session import Session
from pytest_spurconform.target import variables
from pytest_spurconform.testing.requirement import Requirement

_COLOURS = {"passed": "green", "conformant": "green", "failed": "red", "nonconformant": "red", "error": "red"}


def blank_result(plan: RunConfig, requirement: Requirement) -> Result:
    """A requirement's entry for as long as it has not run."""
    why = plan.why_not_applicable(requirement)
    return Result(
        id=requirement.id,
        profile=requirement.profile,
        level=requirement.level,
        outcome="not-applicable" if why else "skipped",
        title=requirement.title,
        link=requirement.link,
        known_failure=plan.target.known_failures.get(requirement.id),
        reason=why,
    )


class Recorder:
    def __init__(self, run: Session, folder: Path, *, expects_suites: bool) -> None:
        self._run, self._plan, self._folder, self._expects_suites = run, run.config, folder, expects_suites
        self._results: dict[str, Result] = {}
        self._origins: dict[str, list[ComponentOrigin]] = {}
        self._version: str | None = None
        self._client_version = "unknown"
        self._report: Report | None = None
        self._first_with_error: dict[str, str] = {}
        self._begun: dict[str, Result] = {}  # by node id
        self._cases: dict[str, int] = {}
        self._finished: defaultdict[str, set[str]] = defaultdict(set)
        self._trouble: str | None = None

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        # A run that is killed must not leave an earlier run's verdict to stand for it.
        if self._expects_suites and not session.config.option.collectonly:
            with contextlib.suppress(OSError):  # writing will tell of it
                files.clear(self._folder)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if case := getattr(report, "spur_case", None):
            blank = self._begun[report.nodeid] = Result.model_validate(case[0])
            self._cases[blank.id] = case[1]
        elif report.failed and (
            begun := self._begun.get(report.nodeid)
        ):  # from xdist, for a worker that died
            self._add(begun.model_copy(update={"outcome": "error", "reason": str(report.longrepr)}), report)
        if carried := getattr(report, "spurconform", None):
            self._add(result := Result.model_validate(carried["result"]), report)
            self._version = carried.get("version", self._version)
            self._client_version = carried.get("client") or self._client_version
            seen = [ComponentOrigin(**origin) for origin in carried.get("origins", [])]
            self._origins[result.profile] = model.identified(self._origins.get(result.profile, []), seen)

    def _add(self, result: Result, report: pytest.TestReport) -> None:
        earlier = self._results.get(result.id)
        self._results[result.id] = model.combine(earlier, result) if earlier else result
        self._finished[result.id].add(report.nodeid)
        if result.outcome == "error" and result.reason:
            first = self._first_with_error.setdefault(result.reason, result.id)
            if first != result.id:
                report.longrepr = f"{result.id}: the same error as {first}"

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if (self._results or self._expects_suites) and not session.config.option.collectonly:
            self._report = self._build()
            try:
                files.write(self._report, self._folder)
            except HarnessError as error:
                self._trouble = str(error)
                session.exitstatus = session.exitstatus or pytest.ExitCode.INTERNAL_ERROR

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._report:
            terminalreporter.section("conformance")
            for line, state in text.summary(self._report):
                terminalreporter.line(text.printable(line), **{_COLOURS.get(state, "yellow"): True})
            terminalreporter.line(self._trouble or f"report: {self._folder}")
        if self._plan.options.keep and (cluster := self._run.cluster):
            terminalreporter.line(
                f"cluster kept: KUBECONFIG={cluster.kubeconfig}; `spurconform down` removes it"
            )

    def _build(self) -> Report:
        plan = self._plan
        blanks = {
            id: blank_result(plan, one) for id, one in plan.catalogue.items() if one.profile in plan.profiles
        }
        results = [self._unless_unfinished(result) for result in (blanks | self._results).values()]
        cluster = self._run.cluster_kind
        requested = None if self._version or cluster == "existing" else plan.options.version
        return Report(
            api_version="spurconform/v1",
            kind="ConformanceReport",
            date=datetime.now(UTC).isoformat(timespec="seconds"),
            suite_version=version("pytest-spurconform"),
            implementation=variables.fill(
                plan.target.implementation.model_dump(exclude_none=True),
                {"clientVersion": self._client_version},
            ),
            mutant=plan.options.mutant,
            kubernetes=model.Kubernetes(cluster=cluster, version=self._version, requested=requested),
            timing_scale=plan.scale,
            verdict=model.verdict_of(results),
            profiles=[self._profile(name, results) for name in dict.fromkeys(one.profile for one in results)],
            results=results,
        )

    def _unless_unfinished(self, result: Result) -> Result:
        finished, cases = len(self._finished[result.id]), self._cases.get(result.id, 0)
        if result.outcome != "passed" or finished >= cases:
            return result
        reason = f"only {finished} of its {cases} cases ran"
        return result.model_copy(update={"outcome": "skipped", "reason": reason})

    def _profile(self, name: str, results: list[Result]) -> model.ProfileReport:
        return model.ProfileReport(
            name=name,
            verdict=model.verdict_of([result for result in results if result.profile == name]),
            provisional=profiles.get(name).provisional,
            features=self._plan.target.profiles[name].features,
            components=self._origins.get(name) or provenance.origins(self._plan, name),
            timing_overrides=self._plan.timing_overrides(name),
        )
