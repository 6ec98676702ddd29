"""Redacts each test's report before the terminal, another plugin or our own files see it."""

import contextlib
from collections.abc import Generator, Mapping

import pytest

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.deploy import manifests
from pytest_spurconform.plugin.state import TRIAL, Payload
from pytest_spurconform.report.model import Result
from pytest_spurconform.report.redaction import Redactor
from pytest_spurconform.run.config import RunConfig
from pytest_spurconform.target.schema import ComponentSpec
from pytest_spurconform.testing.trial import Trial


class ReportRedaction:
    def __init__(self, run: RunConfig) -> None:
        self.redactor = Redactor()
        self._unread: list[ComponentSpec] = []
        self._learn_variables(run.target.variables)
        for name, profile in run.target.profiles.items():
            for component in profile.components.values():
                self._learn_variables(component.env)
                if name in run.profiles:
                    self._unread.append(component)

    @pytest.hookimpl(wrapper=True, trylast=True)  # just outside Results, and inside every other plugin's
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        trial = item.stash.get(TRIAL, None)
        if trial and (call.when != "teardown" or call.excinfo):
            self._learn_from_cluster(trial)
        if call.excinfo:
            if not call.excinfo.errisinstance(pytest.skip.Exception):
                self._learn_from_manifests()
            self._redact_exception(call.excinfo.value)
        report = yield
        self._redact_report(report)
        payload = Payload.of(report)
        if payload.result:
            payload.result = self.redacted(payload.result)
            payload.attach_to(report)
        return report

    def redacted(self, result: Result) -> Result:
        """Only free text: a Secret that holds the word `operator` or `failed` must not rename anything."""
        hide = self.redactor.data
        data = result.model_dump()
        for key in ("reason", "faults", "expected", "observed", "rerun"):
            data[key] = hide(data[key])
        if result.tried:
            data["tried"]["detail"] = hide(result.tried.detail)
        evidence = data["evidence"]
        evidence["objects"] = hide(evidence["objects"])
        evidence["logs"] = {component: hide(log) for component, log in evidence["logs"].items()}
        for moment in evidence["timeline"]:
            moment["text"] = hide(moment["text"])
        return Result.model_validate(data)

    def _redact_exception(self, error: BaseException) -> None:
        """Some plugins read the exception and not the report."""
        hide = self.redactor.text
        error.args = tuple(hide(part) if isinstance(part, str) else part for part in error.args)
        if isinstance(error, pytest.fail.Exception | pytest.skip.Exception) and error.msg:
            error.msg = hide(error.msg)

    def _redact_report(self, report: pytest.TestReport) -> None:
        hide = self.redactor.text
        report.sections = [(title, hide(content)) for title, content in report.sections]
        report.user_properties = [(name, self.redactor.data(value)) for name, value in report.user_properties]
        if isinstance(report.longrepr, tuple):
            report.longrepr = (*report.longrepr[:2], hide(report.longrepr[2]))
        elif report.longrepr:
            crash = getattr(report.longrepr, "reprcrash", None)  # the summary line, and JUnit's message
            if crash:
                crash.message = hide(crash.message)
            shown = str(report.longrepr)
            hidden = hide(shown)
            if hidden != shown:
                report.longrepr = hidden

    def _learn_variables(self, variables: Mapping[str, str | None]) -> None:
        for name, value in variables.items():
            self.redactor.learn_variable(name, value or "")

    def _learn_from_cluster(self, trial: Trial) -> None:
        deployment = trial.deployment
        kinds = deployment.context.installation.custom_resources
        self.redactor.keep_readable(f"{kind.plural}.{kind.api_version}" for kind in kinds)
        found = list(trial.objects.made)
        homes = {deployment.namespace, *(part.namespace for part in deployment.components.values())}
        for namespace in homes | trial.objects.namespaces:
            with contextlib.suppress(HarnessError):  # the cluster may be what broke; earlier ones are known
                for secret in deployment.kube.resource("v1", "Secret").list(namespace):
                    self.redactor.learn_secret(secret)
        for component in deployment.components.values():
            found += [replica.pod for replica in component.replicas]
        self.redactor.learn_objects(found)

    def _learn_from_manifests(self) -> None:
        """A component that never started has no trial, and its log is in the error."""
        while self._unread:
            with contextlib.suppress(HarnessError):  # that is the test's own error
                self.redactor.learn_objects(manifests.read(self._unread.pop().manifests))


REDACTION = pytest.StashKey[ReportRedaction]()
