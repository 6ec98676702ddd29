"""Shows a sweep's progress and writes its report. Under xdist this runs in the controlling process alone."""

import json
import os
import time
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import pytest

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.files import writing
from pytest_spurconform.engine.plan import SweepPlan
from pytest_spurconform.plugin.state import Payload
from pytest_spurconform.report.model import Kubernetes
from pytest_spurconform.report.text import printable
from pytest_spurconform.run import provenance
from pytest_spurconform.run.session import Session
from pytest_spurconform.sweep import formats, journal, summary
from pytest_spurconform.sweep.journal import Agenda
from pytest_spurconform.sweep.model import Shards, SweepReport

_JOURNAL_FORMAT = "journal 3"


class Reporter:
    def __init__(self, config: pytest.Config, run: Session, folder: Path, saved: list[SweepPlan]) -> None:
        self._config = config
        self._run = run
        self._folder = folder
        self._is_replay = bool(saved)
        self._began = time.monotonic()
        self._report: SweepReport | None = None
        self._trouble: str | None = None
        self._last_line: str | None = None
        self._options = [word for word in run.config.shown_arguments() if word != "--spur-keep"]
        selection = [plan.id for plan in saved]
        if shard := run.config.options.shard:
            selection.append(f"--spur-shard={shard}")
        self._fingerprint = provenance.fingerprint(run.config)
        setup = json.dumps(
            [
                self._fingerprint,
                _JOURNAL_FORMAT,
                *map(run.config.redactor.steady_text, self._options),
                *selection,
            ]
        )
        try:
            journal.prepare(folder, setup, resume=run.config.options.resume)
        except OSError as error:
            message = f"cannot write {folder}: {error.strerror}; name another --spur-report"
            raise HarnessError(message) from error

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        line = Payload.of(report).progress
        if line:
            scenario = report.nodeid.rpartition("::")[2].removeprefix("test_")
            self._show(f"{time.monotonic() - self._began:4.0f} s  {scenario}: {line}")

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus == pytest.ExitCode.USAGE_ERROR:
            return
        try:
            self._report = self._make_report()
            summary.write(self._report, self._folder)
            _add_to_job_summary(self._report)
        except HarnessError as error:
            self._trouble = printable(str(error))
            session.exitstatus = pytest.ExitCode.INTERNAL_ERROR
            return
        if session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            session.exitstatus = self._exit_status(self._report, session)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._report:
            terminalreporter.section("sweep")
            *lines, self._last_line = summary.lines(self._report)
            if not self._report.scenarios:
                lines.append("no scenario was swept; a scenario is a test marked spur_scenario")
            if any(tally.left_out for tally in self._report.scenarios):
                lines.append("--spur-resume goes on with the plans that were left out")
            if self._run.config.options.strict and self._report.left_out:
                lines.append("--spur-strict is not met: some plans were left out")
            for line in lines:
                terminalreporter.line(printable(line))
        if self._report or self._trouble:
            terminalreporter.line(self._trouble or f"report: {self._folder}")

    def pytest_unconfigure(self) -> None:
        """After pytest's own last line, whose "1 passed" says nothing of what was tried."""
        if self._last_line:
            self._show(self._last_line)

    def _show(self, line: str) -> None:
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if terminal:
            terminal.write_line(printable(line))
            terminal.flush()

    def _exit_status(self, report: SweepReport, session: pytest.Session) -> int:
        if report.new_findings:
            return 1
        return 2 if self._falls_short(report) or session.testsfailed or not report.is_conclusive else 0

    def _falls_short(self, report: SweepReport) -> bool:
        """Only a budget that the user gave may leave plans out."""
        options = self._run.config.options
        return bool(report.left_out and (options.strict or not options.budget))

    def _make_report(self) -> SweepReport:
        run = self._run.config
        shard = run.options.shard
        agendas = []
        gathered = []
        for one in journal.all_in(self._folder):
            agenda = one.agenda()
            if agenda:
                agendas.append(agenda)
                gathered.append(
                    summary.gather(one, agenda, self._folder, self._options, run.target.known_findings)
                )
        gathered.sort(key=lambda part: part.tally.name)
        profiles = sorted({agenda.scenario.partition("/")[0] for agenda in agendas})
        server_version = next((agenda.version for agenda in agendas if agenda.version), None)
        report = SweepReport(
            api_version="spurconform/v1",
            kind="SweepReport",
            date=datetime.now(UTC).isoformat(timespec="seconds"),
            suite_version=version("pytest-spurconform"),
            implementation=self._implementation(agendas),
            mutant=run.options.mutant,
            kubernetes=Kubernetes(cluster=self._run.cluster_kind, version=server_version),
            timing_scale=run.scale,
            timing_overrides={name: run.timing_overrides(name) for name in profiles},
            ignored_fields=run.target.ignored_fields,
            fingerprint=self._fingerprint,
            seconds=round(time.monotonic() - self._began, 1),
            shards=Shards(held=[shard.number], total=shard.total) if shard else None,
            scenarios=[],
            findings=[],
            is_replay=self._is_replay,
        )
        for part in gathered:
            report.scenarios.append(part.tally)
            report.findings += part.findings
            report.evidence |= part.evidence
        return report

    def _implementation(self, agendas: list[Agenda]) -> dict[str, str]:
        seen = next((one.client_version for one in agendas if one.client_version), "unknown")
        given = self._run.config.target.implementation.model_dump(exclude_none=True)
        return {key: value.replace("${clientVersion}", seen) for key, value in given.items()}


def _add_to_job_summary(report: SweepReport) -> None:
    name = os.environ.get("GITHUB_STEP_SUMMARY")
    if name:
        with writing(Path(name)), Path(name).open("a", encoding="utf-8") as file:
            file.write(formats.markdown(report))
