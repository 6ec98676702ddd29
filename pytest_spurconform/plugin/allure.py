"""Adds our steps and evidence to the results that allure-pytest writes for --alluredir, and redacts them."""

from collections.abc import Generator
from typing import Any

import allure
import allure_commons
import pytest
from allure_commons import model2

from pytest_spurconform.plugin.redaction import ReportRedaction
from pytest_spurconform.plugin.state import SESSION, TRIAL, Payload, profile_of
from pytest_spurconform.report import allure as allure_format
from pytest_spurconform.report import text
from pytest_spurconform.report.model import Result, allowances_note, combine, timing_note
from pytest_spurconform.report.redaction import Redactor
from pytest_spurconform.run.evidence import add_evidence


def register(config: pytest.Config, redaction: ReportRedaction) -> None:
    editor = ResultEditor(redaction.redactor)
    allure_commons.plugin_manager.register(editor)
    config.add_cleanup(lambda: allure_commons.plugin_manager.unregister(editor))
    config.pluginmanager.register(Observer(editor, redaction), "spurconform-allure")


class Observer:
    """A plugin of pytest, which follows each test."""

    def __init__(self, editor: "ResultEditor", redaction: ReportRedaction) -> None:
        self._editor = editor
        self._redaction = redaction

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        payload = Payload.of(report)
        if payload.blank:
            result = payload.result
            if result:
                _describe(result, item)
        else:
            result = self._result_of_plain_test(item, report, call)
        if result:
            self._editor.add(result, is_requirement=bool(payload.blank))
            for name, content, kind in allure_format.attachments(result) if result.went_wrong else ():
                allure.attach(content, name=name, attachment_type=kind)
        return report

    def _result_of_plain_test(
        self, item: pytest.Item, report: pytest.TestReport, call: pytest.CallInfo[None]
    ) -> Result | None:
        trial = item.stash.get(TRIAL, None)
        if trial is None or not (call.when == "call" or (call.when == "setup" and report.failed)):
            return None
        result = Result(id=item.name, profile=profile_of(item), level="core", outcome=report.outcome)
        if report.failed and call.excinfo:
            result.reason = call.excinfo.exconly().partition("\n")[0]
            if not call.excinfo.errisinstance((AssertionError, pytest.fail.Exception)):
                result.outcome = "error"
        result.seconds = call.duration
        add_evidence(result, trial)
        return self._redaction.redacted(result)


def _describe(result: Result, item: pytest.Item) -> None:
    run = item.config.stash[SESSION].config
    allure.dynamic.title(f"{result.id}: {result.title}")
    allure.dynamic.feature(result.profile)
    allure.dynamic.story(result.id)
    if result.url:
        allure.dynamic.link(result.url, name="upstream")
    timings = timing_note(run.scale, {result.profile: run.timing_overrides(result.profile)})
    if timings:
        allure.dynamic.parameter("timings", timings)
    allowances = allowances_note(result.profile, run.allowances(result.profile))
    if allowances:
        allure.dynamic.parameter("allowances", allowances)


class ResultEditor:
    """A plugin of Allure, which sees each result just before it is written."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._result: Result | None = None
        self._is_requirement = False

    def add(self, result: Result, *, is_requirement: bool) -> None:
        self._result = combine(self._result, result) if self._result else result
        self._is_requirement = is_requirement

    @allure_commons.hookimpl(tryfirst=True)  # type: ignore[untyped-decorator]
    def report_result(self, result: Any) -> None:
        ours = self._result
        self._result = None
        if ours:
            steps = allure_format.steps(ours, ours.evidence.started or result.start / 1000)
            result.steps = sorted([*result.steps, *steps], key=lambda step: step.start)
        if ours and self._is_requirement:
            result.status = allure_format.status_of(ours)
            result.statusDetails = allure_format.details(ours)
            result.labels.append(model2.Label(name="tag", value=text.status(ours)))
        self._redact(result)

    @allure_commons.hookimpl(tryfirst=True)  # type: ignore[untyped-decorator]
    def report_container(self, container: Any) -> None:
        for fixture in [*container.befores, *container.afters]:
            self._redact(fixture)

    def _redact(self, item: Any) -> None:
        hide = self._redactor.text
        details = item.statusDetails
        if details:
            details.message = hide(details.message or "")
            details.trace = hide(details.trace or "")
        for parameter in item.parameters:
            parameter.value = hide(str(parameter.value))
        for step in item.steps:
            step.name = hide(step.name)
            self._redact(step)
