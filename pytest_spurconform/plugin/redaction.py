"""Redacts each test's report before another plugin or our own files see it, and all that pytest prints."""

import contextlib
import re
from collections.abc import Generator
from typing import Any

import pytest

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.deploy import manifests
from pytest_spurconform.history.records import Change
from pytest_spurconform.plugin import _compat
from pytest_spurconform.plugin.state import TRIAL, Payload
from pytest_spurconform.report.model import Result
from pytest_spurconform.run.config import RunConfig
from pytest_spurconform.testing.trial import Trial

_KEY = "spurconform_redaction_key"
_PYTESTS_OWN_CODES = re.compile(
    r"(^\r|\x1b\[(?:(?:0?[0-57]|[349]\d|00);?)*m)"
)  # a line rewritten, and colours


class ReportRedaction:
    def __init__(self, run: RunConfig, config: pytest.Config) -> None:
        self.redactor = run.redactor
        if _compat.is_worker(config):
            self.redactor.key = _compat.worker_input(config)[_KEY]
        self._unread = [part.manifests for part in run.components]
        for name in run.profiles:
            profile = run.target.profiles[name]
            self._unread += [profile.samples, profile.edits]

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        _compat.worker_input(node)[_KEY] = self.redactor.key

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if not session.config.pluginmanager.has_plugin("terminalreporter"):
            return
        terminal = session.config.get_terminal_writer()
        write = terminal.write

        def write_redacted(text: str, **style: bool) -> None:
            parts = _PYTESTS_OWN_CODES.split(text) if terminal.hasmarkup or text.startswith("\r") else [text]
            parts[::2] = map(self.redactor.text, parts[::2])
            write("".join(parts), **style)

        terminal.write = write_redacted  # type: ignore[method-assign, assignment]

    @pytest.hookimpl(wrapper=True, trylast=True)  # just outside Results, and inside every other plugin's
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        trial = item.stash.get(TRIAL, None)
        if trial and (call.when != "teardown" or call.excinfo):
            self._learn_from_cluster(trial)
        if call.excinfo:
            if not call.excinfo.errisinstance(pytest.skip.Exception):
                self.learn_from_files()
            self._redact_exception(call.excinfo.value)
        report = yield
        self._redact_report(report)
        self.redactor.model(Payload.of(report)).attach_to(report)
        return report

    def redacted(self, result: Result) -> Result:
        return self.redactor.model(result)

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

    def _learn_from_cluster(self, trial: Trial) -> None:
        deployment = trial.deployment
        kinds = deployment.context.installation.custom_resources
        self.redactor.keep_readable(f"{kind.plural}.{kind.api_version}" for kind in kinds)
        found = trial.objects.made
        found += [
            change.object for change in trial.history.of(Change) if change.object.get("kind") == "Secret"
        ]
        for watch in trial.objects.watches:
            found += watch.objects
        homes = {deployment.namespace, *(part.namespace for part in deployment.components.values())}
        for namespace in homes | trial.objects.namespaces:
            with contextlib.suppress(HarnessError):  # the cluster may be what broke; earlier ones are known
                for kind in ("Secret", "ConfigMap"):
                    found += deployment.kube.resource("v1", kind).list(namespace)
        for component in deployment.components.values():
            found += [replica.pod for replica in component.replicas]
        self.redactor.learn_objects(found)

    def learn_from_files(self) -> None:
        """A component that never started has no trial, and its log is in the error."""
        while self._unread:
            with contextlib.suppress(HarnessError):  # that is the test's own error
                self.redactor.learn_objects(manifests.read(self._unread.pop()))


REDACTION = pytest.StashKey[ReportRedaction]()
