"""Gathers results into the report. Under xdist this runs in the controlling process alone."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import pytest

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.deploy.bundle import CERT_MANAGER
from pytest_spurconform.plugin import earlier_report, outcomes
from pytest_spurconform.plugin.state import Payload
from pytest_spurconform.profiles import registry
from pytest_spurconform.report import files, model, prerequisites, text
from pytest_spurconform.report.model import ComponentOrigin, Report, Result
from pytest_spurconform.run import provenance
from pytest_spurconform.run.session import Session
from pytest_spurconform.target import variables

_COLOURS = {"passed": "green", "conformant": "green", "failed": "red", "nonconformant": "red", "error": "red"}


class Recorder:
    def __init__(self, session: Session, folder: Path, *, expects_suites: bool) -> None:
        self._session = session
        self._run = session.config
        self._folder = folder
        self._expects_suites = expects_suites
        self._results: dict[str, Result] = {}
        self._origins: dict[str, list[ComponentOrigin]] = {}
        self._version: str | None = None
        self._client_version = "unknown"
        self._report: Report | None = None
        self._first_with_error: dict[str, tuple[str, str]] = {}  # a requirement and its test, by reason
        self._own: dict[str, Result] = {}  # blank entries of the user's own requirements
        self._begun: dict[str, Result] = {}  # by node id
        self._cases: dict[str, int] = {}
        self._finished: defaultdict[str, set[str]] = defaultdict(set)
        self._trouble: str | None = None
        self._left_out: defaultdict[str, dict[str, str]] = defaultdict(dict)  # by profile

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        payload = Payload.of(report)
        self._own |= {blank.id: blank for blank in payload.own_requirements}
        self._left_out[payload.profile] |= payload.left_out
        if payload.blank:
            self._begun[report.nodeid] = payload.blank
            self._cases[payload.blank.id] = payload.cases
        elif report.failed and report.nodeid in self._begun:  # from xdist, for a worker that died
            self._add(_after_death(self._begun[report.nodeid], report), report)
        result = payload.result
        if result:
            self._excuse_if_known(result, report)
            self._add(result, report)
            self._version = payload.kubernetes_version or self._version
            self._client_version = payload.client_version or self._client_version
            self._origins[result.profile] = model.identified(
                self._origins.get(result.profile, []), payload.origins
            )

    def _excuse_if_known(self, result: Result, report: pytest.TestReport) -> None:
        """Only here can it be seen that a chain of prerequisites ends in a known failure."""
        if result.is_blocked and report.failed:
            results = prerequisites.settled(list((self._entries() | {result.id: result}).values()))
            reason = next(one.known_failure for one in results if one.id == result.id)
            if reason:
                report.outcome = "skipped"
                report.wasxfail = reason

    def _add(self, result: Result, report: pytest.TestReport) -> None:
        earlier = self._results.get(result.id)
        self._results[result.id] = model.combine(earlier, result) if earlier else result
        self._finished[result.id].add(report.nodeid)
        if result.outcome == "error" and result.reason:
            first, test = self._first_with_error.setdefault(result.reason, (result.id, report.nodeid))
            if test != report.nodeid:
                other = "its other case" if first == result.id else first
                report.longrepr = f"{result.id}: the same error as {other}"

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not (self._results or self._expects_suites) or not earlier_report.runs_tests(session.config):
            return
        self._report = self._run.redactor.model(self._build())
        if self._run.options.shard and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK  # there are more shards than tests
        if self._has_judged_nothing(self._report):
            session.exitstatus = session.exitstatus or pytest.ExitCode.NO_TESTS_COLLECTED
        # A rerun that passes, or another plugin, may have left pytest with no failure to count.
        if any(result.went_wrong and not result.is_known_failure for result in self._report.results):
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
        try:
            files.write(self._report, self._folder)
        except HarnessError as error:
            self._trouble = str(error)
            session.exitstatus = session.exitstatus or pytest.ExitCode.INTERNAL_ERROR

    def _has_judged_nothing(self, report: Report) -> bool:
        """With no result at all, pytest's own status tells: only plain tests ran, or none."""
        only = self._run.only
        is_left = any(one.was_not_run and (not only or one.id.upper() in only) for one in report.results)
        is_judged = any(one.was_judged for one in report.results)
        return bool(self._results) and not is_judged and not (self._run.options.shard and is_left)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._report:
            terminalreporter.section("conformance")
            for line, state in text.summary(self._report, self._results.keys()):
                terminalreporter.line(line, **({_COLOURS.get(state, "yellow"): True} if state else {}))
        for line in self._what_was_left_out():
            terminalreporter.line(line)
        if self._report:
            if self._has_judged_nothing(self._report):
                terminalreporter.line("No requirement was judged, so this is no pass.", red=True)
            terminalreporter.line(f"target: {self._run.target_name}")
            terminalreporter.line(self._trouble or f"report: {self._folder}")
        cluster = self._session.cluster
        if cluster and self._run.options.keep:
            terminalreporter.line(
                f"cluster kept: KUBECONFIG={cluster.kubeconfig}; `spurconform down` removes it"
            )

    def _what_was_left_out(self) -> Iterator[str]:
        reasons = {title: why for left_out in self._left_out.values() for title, why in left_out.items()}
        yield from (f"{title} was left out: {why}" for title, why in reasons.items() if why != CERT_MANAGER)
        if CERT_MANAGER in reasons.values():
            yield f"note: {CERT_MANAGER}"

    def _entries(self) -> dict[str, Result]:
        """Of every requirement of the chosen profiles, whether or not it has run."""
        run = self._run
        blanks = {id: run.blank_result(one) for id, one in run.catalogue.items() if run.covers(one)}
        return blanks | self._own | self._results

    def _build(self) -> Report:
        run = self._run
        results = prerequisites.settled([self._unless_unfinished(one) for one in self._entries().values()])
        cluster = self._session.cluster_kind
        requested = None if self._version or cluster == "existing" else run.options.version
        return Report(
            api_version="spurconform/v1",
            kind="ConformanceReport",
            date=datetime.now(UTC).isoformat(timespec="seconds"),
            suite_version=version("pytest-spurconform"),
            edition=run.edition,
            implementation=variables.fill(
                run.target.implementation.model_dump(exclude_none=True),
                {"clientVersion": self._client_version},
            ),
            mutant=run.options.mutant,
            kubernetes=model.Kubernetes(cluster=cluster, version=self._version, requested=requested),
            timing_scale=run.scale,
            verdict=model.verdict_of(results),
            profiles=[self._profile(name, results) for name in dict.fromkeys(one.profile for one in results)],
            results=results,
        )

    def _unless_unfinished(self, result: Result) -> Result:
        finished = len(self._finished[result.id])
        cases = self._cases.get(result.id, 0)
        if (result.tried or result).outcome != "passed" or finished >= cases:
            return result
        reason = f"only {finished} of its {cases} cases ran"
        if result.tried:
            return result.model_copy(update={"tried": model.Attempt(outcome="skipped", detail=reason)})
        return result.model_copy(update={"outcome": "skipped", "reason": reason})

    def _profile(self, name: str, results: list[Result]) -> model.ProfileReport:
        has_run = any(
            one.profile == name and one.outcome != "not-applicable" for one in self._results.values()
        )
        left_out = [title for title, why in self._left_out[name].items() if why != CERT_MANAGER]
        return model.ProfileReport(
            name=name,
            verdict=model.verdict_of([result for result in results if result.profile == name]),
            provisional=registry.get(name).provisional,
            features=self._run.target.profiles[name].features,
            components=self._origins.get(name) or provenance.origins(self._run.target, name),
            timing_overrides=self._run.timing_overrides(name),
            allowances=self._run.allowances(name) | ({"leftOut": left_out} if left_out else {}),
            fingerprint=provenance.fingerprint(self._run, [name]) if has_run else None,
        )


def _after_death(blank: Result, report: pytest.TestReport) -> Result:
    died = blank.model_copy(update={"outcome": "error", "reason": str(report.longrepr)})
    if not blank.unclaimed_feature:
        return died
    result = outcomes.only_tried(blank, died)
    outcomes.set_aside(report, result)
    return result
