"""Redacts each test's report before the terminal, another plugin or our own files see it."""

import contextlib
from collections.abc import Generator

import pytest

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.plugin.state import TRIAL, Payload
from pytest_spurconform.report.model import Result
from pytest_spurconform.report.redaction import Redactor, is_secret_name
from pytest_spurconform.run.config import RunConfig


class ReportRedaction:
    def __init__(self, plan: RunConfig) -> None:
        self.redactor = Redactor()
        parts = (part for spec in plan.target.profiles.values() for part in spec.components.values())
        for name, value in [
            *plan.target.variables.items(),
            *(pair for part in parts for pair in part.env.items()),
        ]:
            if value and is_secret_name(name):
                self.redactor.learn(value)

    @pytest.hookimpl(wrapper=True, trylast=True)  # just outside Results, and inside every other plugin's
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        hide = self.redactor.text
        if call.when != "teardown" or call.excinfo:
            self._learn_secrets(item)
        if call.excinfo:  # some plugins read the exception and not the report
            error = call.excinfo.value
            error.args = tuple(hide(part) if isinstance(part, str) else part for part in error.args)
        report = yield
        report.sections = [(title, hide(content)) for title, content in report.sections]
        if isinstance(report.longrepr, tuple):
            report.longrepr = (*report.longrepr[:2], hide(report.longrepr[2]))
        elif report.longrepr and (hidden := hide(str(report.longrepr))) != str(report.longrepr):
            report.longrepr = hidden
        payload = Payload.of(report)
        if payload.result:
            payload.result = self.redacted(payload.result)
            payload.attach_to(report)
        return report

    def redacted(self, result: Result) -> Result:
        """Only free text: a Secret that holds the word `operator` or `failed` must not rename anything."""
        data = result.model_dump()
        evidence = data["evidence"]
        for holder, keys in (
            (data, ("reason", "faults", "expected", "observed", "rerun")),
            (evidence, ("objects",)),
            (evidence["logs"], tuple(evidence["logs"])),
            *((moment, ("text",)) for moment in evidence["timeline"]),
        ):
            for key in keys:
                holder[key] = self.redactor.data(holder[key])
        return Result.model_validate(data)

    def _learn_secrets(self, item: pytest.Item) -> None:
        trial = item.stash.get(TRIAL, None)
        if trial is None:
            return
        deployment = trial.deployment
        found = [obj for obj in trial.objects.made if obj["kind"] == "Secret"]
        homes = {deployment.namespace, *(part.namespace for part in deployment.components.values())}
        for namespace in homes | trial.objects.namespaces:
            with contextlib.suppress(HarnessError):  # the cluster may be what broke; earlier ones are known
                found += deployment.kube.resource("v1", "Secret").list(namespace)
        for secret in found:
            self.redactor.learn_secret(secret)


REDACTION = pytest.StashKey[ReportRedaction]()
