"""Gathers results into the report. Under xdist this runs in the controlling process alone."""

from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import pytest

from pytest_spurconform import profiles
from pytest_spurconform.report import files, model, text
from pytest_spurconform.report.model import ComponentOrigin, Report, Result
from pytest_spurconform.requirements import Requirement
from pytest_spurconform.session import provenance
from pytest_spurconform.session.plan import Plan
from pytest_spurconform.session.run import Run
from pytest_spurconform.target import variables

_COLOURS = {"passed": "green", "conformant": "green", "failed": "red", "nonconformant": "red", "error": "red"}


def blank_result(plan: Plan, requirement: Requirement) -> Result:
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
    def __init__(self, run: Run, folder: Path, *, expects_suites: bool) -> None:
        self._run, self._plan, self._folder, self._expects_suites = run, run.plan, folder, expects_suites
        self._results: dict[str, Result] = {}
        self._origins: dict[str, list[ComponentOrigin]] = {}
        self._version: str | None = None
        self._client_version = "unknown"
        self._report: Report | None = None
        self._first_with_error: dict[str, str] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not (carried := getattr(report, "spurconform", None)):
            return
        result = Result.model_validate(carried["result"])
        earlier = self._results.get(result.id)
        self._results[result.id] = model.combine(earlier, result) if earlier else result
        self._version = carried.get("version", self._version)
        self._client_version = carried.get("client") or self._client_version
        if any(origin["digest"] for origin in carried.get("origins", [])):
            self._origins[result.profile] = [ComponentOrigin(**origin) for origin in carried["origins"]]
        if result.outcome == "error" and result.reason:
            first = self._first_with_error.setdefault(result.reason, result.id)
            if first != result.id:
                report.longrepr = f"{result.id}: the same error as {first}"

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if (self._results or self._expects_suites) and not session.config.option.collectonly:
            self._report = self._build()
            files.write(self._report, self._folder)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._report:
            terminalreporter.section("conformance")
            for line, state in text.summary(self._report):
                terminalreporter.line(text.printable(line), **{_COLOURS.get(state, "yellow"): True})
            terminalreporter.line(f"report: {self._folder}")
        if self._plan.options.keep and (cluster := self._run.cluster):
            terminalreporter.line(
                f"cluster kept: KUBECONFIG={cluster.kubeconfig}; `spurconform down` removes it"
            )

    def _build(self) -> Report:
        plan = self._plan
        blanks = {
            id: blank_result(plan, one) for id, one in plan.catalogue.items() if one.profile in plan.profiles
        }
        results = list((blanks | self._results).values())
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
            kubernetes=model.Kubernetes(cluster=self._run.cluster_kind, version=self._version),
            timing_scale=plan.scale,
            verdict=model.verdict_of(results),
            profiles=[self._profile(name, results) for name in dict.fromkeys(one.profile for one in results)],
            results=results,
        )

    def _profile(self, name: str, results: list[Result]) -> model.ProfileReport:
        return model.ProfileReport(
            name=name,
            verdict=model.verdict_of([result for result in results if result.profile == name]),
            provisional=profiles.get(name).provisional,
            features=self._plan.target.profiles[name].features,
            components=self._origins.get(name) or provenance.origins(self._plan, name),
            timing_overrides=self._plan.timing_overrides(name),
        )
