from typing import Any

from pytest_spurconform.reference.controller.substrate import registry
from pytest_spurconform.reference.controller.substrate.registry import Registration
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.worker.substrate import runtimes
from pytest_spurconform.reference.worker.substrate.registration import Worker
from pytest_spurconform.reference.worker.substrate.runtimes import Json, RuntimesFile
from pytest_spurconform.reference.worker.substrate.workloads import Workloads

_fields_of, _register, _report = runtimes.fields_of, Worker.register, Worker.report
_READY_WITH_NOTHING = "/readyz answers 200.* no classes"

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
    {"SUB-2": _READY_WITH_NOTHING},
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


early_workloads = Mutant(
    "early-workloads", "Holds back /readyz, but accepts workloads meanwhile.", {"SUB-3": "answered OK"}
)


@early_workloads.replaces(Workloads, "is_open")
def _open_once_registered(self: Workloads) -> bool:
    return self.worker.epoch > 0


ignores_unknown_fields = Mutant(
    "ignores-unknown-fields",
    "Reports from a file that it only partly understands.",
    {"SUB-5": "class gvisor"},
)


@ignores_unknown_fields.replaces(runtimes, "fields_of")
def _any_field_will_do(value: Any, what: str, *known: str) -> Json:
    return _fields_of(value, what, *(value or ()))


silent_about_file = Mutant(
    "silent-about-file", "Stays unready over a bad file, and does not say why.", {"SUB-5": "no new line"}
)


@silent_about_file.replaces(RuntimesFile, "complain")
def _say_nothing(self: RuntimesFile, problem: str) -> None:
    pass


trusts_old_registration = Mutant(
    "trusts-old-registration",
    "After a restart, takes the last process's report for its own.",
    {"SUB-7": _READY_WITH_NOTHING},
)


@trusts_old_registration.replaces(Worker, "register")
async def _ready_unless_first(self: Worker) -> None:
    await _register(self)
    self.has_reported = self.epoch > 1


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


unready_after_failed_report = Mutant(
    "unready-after-failed-report",
    "Turns unready when a later report fails.",
    {"SUB-9": "/readyz answers 503"},
)


@unready_after_failed_report.replaces(Worker, "report")
async def _forget_the_last_success(self: Worker, entry: Json) -> bool:
    self.has_reported = False
    return await _report(self, entry)
