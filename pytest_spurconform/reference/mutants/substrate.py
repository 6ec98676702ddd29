"""Faults of Substrate's worker and its registry."""

import asyncio
import functools
import itertools
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from pytest_spurconform.reference.controller.substrate import registry
from pytest_spurconform.reference.controller.substrate.registry import Registration
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.worker.substrate import runtimes
from pytest_spurconform.reference.worker.substrate.registration import Worker
from pytest_spurconform.reference.worker.substrate.runtimes import Json, RuntimesFile
from pytest_spurconform.reference.worker.substrate.workloads import Workloads

_fields_of = runtimes.fields_of
_register = Worker.register
_report = Worker.report
_READY_WITH_NOTHING = "/readyz answers 200.* no classes"
_read = RuntimesFile.read
_complain = RuntimesFile.complain
_before_retry = Worker.before_retry

does_nothing = Mutant(
    "substrate-does-nothing", "Starts and answers, but never registers.", {}, does_nothing=True
)


@does_nothing.replaces(Worker, "register")
async def _never_return(self: Worker) -> None:
    await asyncio.Future()


early_ready = Mutant(
    "early-ready",
    "Is ready as soon as its capacity is registered, as Substrate's worker was.",
    dict.fromkeys(["SUB-1", "SUB-2", "SUB-5", "SUB-7"], _READY_WITH_NOTHING)
    | {
        "SUB-3": "answered OK",
        "SUB-6": "-> 0.* lost every usable worker.* ACTIVE at epoch 1 with no classes",
    },
)


@early_ready.replaces(Worker, "is_ready")
def _holds_an_epoch(self: Worker) -> bool:
    return self.epoch > 0


active_while_unready = Mutant(
    "active-while-unready",
    "Marks a worker ACTIVE although its Pod is not Ready.",
    {"SUB-1": "Pod is not Ready.* ACTIVE"},
)


@active_while_unready.replaces(registry, "state_of")
def _always_active(pod: Json) -> str:
    return "WORKER_STATE_ACTIVE"


ready_on_reading = Mutant(
    "ready-on-reading",
    "Is ready once it has read the file, whether or not its report gets through.",
    {"SUB-2": _READY_WITH_NOTHING, "SUB-3": "answered OK"},
)


@ready_on_reading.replaces(Worker, "report")
async def _ready_before_the_answer(self: Worker, entry: Json) -> bool:
    self.has_reported = True
    return await _report(self, entry)


reports_once = Mutant(
    "reports-once",
    "Never repeats a report that failed.",
    {"SUB-2": "1 attempt", "SUB-4": "/readyz answers 503.* no classes"},
)


@reports_once.replaces(Worker, "report")
async def _any_answer_is_final(self: Worker, entry: Json) -> bool:
    await _report(self, entry)
    return True


ready_after_two_failures = Mutant(
    "ready-after-two-failures",
    "Turns ready anyway once its report has failed twice.",
    {"SUB-2": _READY_WITH_NOTHING},
)
_reports: list[Json] = []


@ready_after_two_failures.replaces(Worker, "report")
async def _stop_waiting(self: Worker, entry: Json) -> bool:
    _reports.append(entry)
    is_final = await _report(self, entry)
    self.has_reported |= len(_reports) > 1
    return is_final


reads_file_once = Mutant("reads-file-once", "Reads the file only as it starts.", {"SUB-4": "no attempt"})
reads_file_once.replaces(RuntimesFile, "read")(functools.cache(_read))

new_epoch_to_report = Mutant(
    "new-epoch-to-report",
    "Registers afresh before its first report.",
    dict.fromkeys(["SUB-4", "SUB-5", "SUB-7", "SUB-11"], "/readyz answers 200.* class gvisor"),
)


@new_epoch_to_report.replaces(Worker, "report")
async def _register_first(self: Worker, entry: Json) -> bool:
    if not self.has_reported:  # later it would be ready with no class on record, which is another fault
        await self.register()
    return await _report(self, entry)


never_takes_workloads = Mutant(
    "never-takes-workloads", "Refuses workloads even when it is ready.", {"SUB-4": "answered UNAVAILABLE"}
)


@never_takes_workloads.replaces(Workloads, "is_open")
def _never_open(self: Workloads) -> bool:
    return False


early_workloads = Mutant(
    "early-workloads", "Holds back /readyz, but accepts workloads meanwhile.", {"SUB-3": "answered OK"}
)


@early_workloads.replaces(Workloads, "is_open")
def _open_once_registered(self: Workloads) -> bool:
    return self.worker.epoch > 0


ignores_unknown_fields = Mutant(
    "ignores-unknown-fields",
    "Reports from a file that it only partly understands.",
    dict.fromkeys(["SUB-5", "SUB-12"], "class gvisor"),
)


@ignores_unknown_fields.replaces(runtimes, "fields_of")
def _any_field_will_do(value: Any, what: str, *known: str) -> Json:
    return _fields_of(value, what, *(value or ()))


silent_about_file = Mutant(
    "silent-about-file",
    "Logs the same line whatever is wrong with the file.",
    dict.fromkeys(["SUB-5", "SUB-13"], "no new line"),
)


@silent_about_file.replaces(RuntimesFile, "complain")
def _give_no_reason(self: RuntimesFile, problem: str) -> None:
    _complain(self, "it is not ready")


trusts_old_registration = Mutant(
    "trusts-old-registration",
    "After a restart, takes the last process's report for its own.",
    {"SUB-7": _READY_WITH_NOTHING},
)


@trusts_old_registration.replaces(Worker, "register")
async def _ready_unless_first(self: Worker) -> None:
    await _register(self)
    self.has_reported = self.epoch > 1


reuses_epoch = Mutant("reuses-epoch", "Gives a restarted worker its old epoch.", {"SUB-7": "at epoch 1 "})


@reuses_epoch.replaces(registry, "next_epoch")
def _one_for_each_pod(known: Registration) -> int:
    return known.issued_epoch or 1


keeps_old_classes = Mutant(
    "keeps-old-classes", "Carries a worker's classes over to its next epoch.", {"SUB-7": "class gvisor"}
)


@keeps_old_classes.replaces(registry, "classes_after_registration")
def _keep_them(known: Registration) -> list[Json]:
    return known.sandbox_classes


accepts_stale_epoch = Mutant(
    "accepts-stale-epoch", "Takes a report from any epoch that it has issued.", {"SUB-8": "answered OK"}
)


@accepts_stale_epoch.replaces(registry, "may_report")
def _was_ever_issued(known: Registration, epoch: int) -> bool:
    return epoch <= known.issued_epoch


unready_without_file = Mutant(
    "unready-without-file",
    "Turns unready when the file goes away after a report.",
    {"SUB-9": "/readyz answers 503"},
)


@unready_without_file.replaces(Worker, "is_ready")
def _needs_the_file_too(self: Worker) -> bool:
    return self.has_reported and self.file.read() is not None


reports_first_file_only = Mutant(
    "reports-first-file-only", "Never reports again once a report has got through.", {"SUB-9": "no attempt"}
)


@reports_first_file_only.replaces(Worker, "report")
async def _once_is_enough(self: Worker, entry: Json) -> bool:
    return self.has_reported or await _report(self, entry)


unready_after_failed_report = Mutant(
    "unready-after-failed-report",
    "Turns unready when a later report fails.",
    {"SUB-9": "/readyz answers 503"},
)


@unready_after_failed_report.replaces(Worker, "report")
async def _forget_the_last_success(self: Worker, entry: Json) -> bool:
    self.has_reported = False
    return await _report(self, entry)


ready_on_file_alone = Mutant(
    "ready-on-file-alone",
    "Is ready whenever it has a good file, with no capacity on record.",
    {"SUB-10": "/readyz answers 200.* no capacity"},
)


@ready_on_file_alone.replaces(Worker, "is_ready")
def _has_a_file(self: Worker) -> bool:
    return self.file.read() is not None


workloads_on_file_alone = Mutant(
    "workloads-on-file-alone",
    "Holds back /readyz, but accepts workloads once it has a good file.",
    {"SUB-10": "answered OK.* no capacity"},
)


@workloads_on_file_alone.replaces(Workloads, "is_open")
def _open_with_a_file(self: Workloads) -> bool:
    return _has_a_file(self.worker)


def _gives_up_after(attempts: int) -> Callable[[Worker, str], Awaitable[None]]:
    failures = itertools.count(1)

    async def before_retry(self: Worker, method: str) -> None:
        if method == "RegisterWorker" and next(failures) == attempts:
            await asyncio.Future()
        await _before_retry(self, method)

    return before_retry


never_retries_registration = Mutant(
    "never-retries-registration", "Never repeats a registration that failed.", {"SUB-10": "1 attempt"}
)
never_retries_registration.replaces(Worker, "before_retry")(_gives_up_after(1))

registers_twice = Mutant(
    "registers-twice",
    "Gives up once its registration has failed twice.",
    {"SUB-10": "503.* epoch 0 .* no capacity"},
)
registers_twice.replaces(Worker, "before_retry")(_gives_up_after(2))

spends_file_while_unregistered = Mutant(
    "spends-file-while-unregistered",
    "Takes a file that it saw before its registration got through as reported.",
    {"SUB-10": "503.* epoch 1 with no classes$"},
)
_spent: list[Json | None] = []


@spends_file_while_unregistered.replaces(Worker, "before_retry")
async def _look_at_the_file_meanwhile(self: Worker, method: str) -> None:
    await _before_retry(self, method)
    _spent.append(self.file.read())


@spends_file_while_unregistered.replaces(Worker, "report")
async def _only_a_change(self: Worker, entry: Json) -> bool:
    return entry in _spent or await _report(self, entry)


takes_any_workers_file = Mutant(
    "takes-any-workers-file",
    "Falls back on another worker's file when it has none.",
    {"SUB-11": "class gvisor .*foreign"},
)


@takes_any_workers_file.replaces(RuntimesFile, "content")
def _own_or_any(self: RuntimesFile, own: Path) -> bytes:
    return (own if own.exists() else next(own.parent.rglob(own.name), own)).read_bytes()
