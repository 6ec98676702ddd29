"""Turns each test's ending into a result. Under xdist this runs in the workers."""

import contextlib
from collections.abc import Generator

import pytest

from pytest_spurconform._base.errors import BadSample, HarnessError, NotStarted
from pytest_spurconform.oracles import user_agents
from pytest_spurconform.plugin import outcomes
from pytest_spurconform.plugin.collection import Collection
from pytest_spurconform.plugin.state import COMPLETE, TRIAL, Payload, profile_of, requirement_of
from pytest_spurconform.report import prerequisites, text
from pytest_spurconform.report.model import Result
from pytest_spurconform.run import clues, provenance
from pytest_spurconform.run.evidence import add_evidence
from pytest_spurconform.run.session import Session
from pytest_spurconform.testing.requirement import Requirement
from pytest_spurconform.testing.trial import Trial

Wrapper = Generator[None, None, None]
ReportWrapper = Generator[None, pytest.TestReport, pytest.TestReport]
_LOG_LINES_SHOWN = 15


class Results:
    def __init__(self, session: Session, collection: Collection) -> None:
        self._session = session
        self._run = session.config
        self._collection = collection
        self._has_started: set[str] = set()  # until a profile has, one failed start stands for all its tests

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Wrapper:
        __tracebackhide__ = True
        item.stash[TRIAL] = None  # not that of an earlier attempt
        yield from self._requiring_proof(item, "setup")

    @pytest.hookimpl(specname="pytest_runtest_setup", tryfirst=True)
    def pytest_runtest_setup_only_if_applicable(self, item: pytest.Item) -> None:
        requirement = requirement_of(item)
        if requirement is None or self._run.is_only_tried(requirement):
            return
        if why := self._run.why_not_applicable(requirement):
            pytest.skip(why)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Wrapper:
        __tracebackhide__ = True
        if trial := item.stash.get(TRIAL, None):
            self._has_started.add(trial.deployment.profile.name)
        yield from self._requiring_proof(item, "call")
        if trial := item.stash.get(TRIAL, None):
            trial.require_sound(has_failed=False)

    @pytest.hookimpl(wrapper=True, trylast=True)  # innermost, so that the redaction comes next
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> ReportWrapper:
        report = yield
        error = call.excinfo.value if call.excinfo else None
        trial = item.stash.get(TRIAL, None)
        payload = Payload(is_error=isinstance(error, HarnessError), profile=profile_of(item))
        if payload.is_error:
            report.longrepr = text.printable(str(error))
        if trial and report.failed:
            trial.deployment.needs_new_pods = True
            profile = trial.deployment.profile.name
            never_started = isinstance(error, NotStarted) and profile not in self._has_started
            if isinstance(error, HarnessError) and (never_started or isinstance(error, BadSample)):
                self._session.profile_failures[profile] = error
        if call.when == "setup":
            payload.own_requirements = self._collection.own_requirements()
            payload.left_out = dict(trial.deployment.left_out) if trial else {}
        if requirement := requirement_of(item):
            payload.blank = self._run.blank_result(requirement)
            payload.cases = self._collection.cases[requirement.id]
            if call.when == "call" or error:
                payload.result = self._result(requirement, item, call)
                _show(payload.result, payload, report)
                if trial:
                    self._identify(trial, requirement, payload)
        elif trial and report.failed and call.when == "call":
            report.sections += _sections(trial)
        payload.attach_to(report)
        return report

    @pytest.hookimpl(specname="pytest_runtest_makereport", wrapper=True, tryfirst=True)
    def pytest_runtest_makereport_agrees_with_ours(self, item: pytest.Item) -> ReportWrapper:
        """Outermost: an `xfail` or another plugin may have changed pytest's outcome, and so its exit status."""
        report = yield
        payload = Payload.of(report)
        result = payload.result
        if result is None or result.is_known_failure:
            return report
        if result.tried:
            outcomes.set_aside(report, result)
            return report
        if result.outcome in ("passed", "failed", "error") and item.get_closest_marker("xfail"):
            vars(report).pop("wasxfail", None)
            if not result.went_wrong:
                report.outcome = "passed"
                report.longrepr = None
        if result.went_wrong:
            report.outcome = "failed"
        elif report.failed:
            result.outcome = "error"
            result.reason = "the requirement was met, but another plugin failed its test; see pytest's output"
            payload.is_error = True
            payload.attach_to(report)
        return report

    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        if not report.failed:
            return None
        payload = Payload.of(report)
        if payload.is_error:
            return "error", "E", "ERROR"
        return ("failed", "F", "FAILED") if payload.result and payload.result.outcome == "failed" else None

    def _requiring_proof(self, item: pytest.Item, when: str) -> Wrapper:
        __tracebackhide__ = True
        try:
            yield
        except (AssertionError, pytest.fail.Exception) as error:
            trial = item.stash.get(TRIAL, None)
            if trial and outcomes.is_judgement(error, item, when):
                trial.require_sound(has_failed=True)
            raise

    def _result(self, requirement: Requirement, item: pytest.Item, call: pytest.CallInfo[None]) -> Result:
        result = blank = self._run.blank_result(requirement)
        is_only_tried = self._run.is_only_tried(requirement)
        if is_only_tried or blank.outcome != "not-applicable":
            result = outcomes.judged(blank, call.excinfo.value if call.excinfo else None, item, call.when)
        result.seconds = round(call.duration, 2)
        if result.blocked_by == result.id:
            result.blocked_by = None
        if result.is_blocked:  # its own failure, known or not, was never reached
            is_known = result.blocked_by in self._run.target.known_failures
            result.known_failure = prerequisites.inherited_reason(result) if is_known else None
        if trial := item.stash.get(TRIAL, None):
            add_evidence(result, trial)
        if result.went_wrong:
            result.rerun = self._run.rerun_command(requirement)
        if call.when == "call":
            item.stash.get(COMPLETE, lambda result: None)(result)
        return outcomes.only_tried(blank, result) if is_only_tried else result

    def _identify(self, trial: Trial, requirement: Requirement, payload: Payload) -> None:
        payload.kubernetes_version = trial.deployment.version
        payload.client_version = user_agents.client_version(trial.deployment.context.history)
        payload.origins = provenance.origins(self._run.target, requirement.profile, trial.deployment)


def _sections(trial: Trial) -> list[tuple[str, str]]:
    """For a plain test, which has no report to hold its evidence."""
    sections = {"spurconform: worth a look": list(clues.of(trial))}
    for component in trial.deployment.components.values():
        for replica in component.replicas:
            with contextlib.suppress(HarnessError):  # the cluster may be what broke
                lines = replica.log().splitlines()
                sections[f"spurconform: end of the log of {replica.name}"] = lines[-_LOG_LINES_SHOWN:]
    return [(title, text.printable("\n".join(lines))) for title, lines in sections.items() if lines]


def _show(result: Result, payload: Payload, report: pytest.TestReport) -> None:
    if result.went_wrong:
        report.longrepr = text.explain(result)
        payload.is_error = result.outcome == "error"
    if result.tried:
        outcomes.set_aside(report, result)
    if result.is_known_failure:
        report.outcome = "skipped"
        report.wasxfail = result.known_failure or ""
