"""A sweep's work so far, as redacted files. Workers share it, and an interrupted sweep goes on from it."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from pydantic import Field

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.files import write_atomically
from pytest_spurconform._base.shards import Shard
from pytest_spurconform.engine import stored
from pytest_spurconform.engine.plan import SweepPlan, digest
from pytest_spurconform.engine.verdict import Outcome
from pytest_spurconform.oracles.symptom import Symptom
from pytest_spurconform.report.model import Evidence, Model

M = TypeVar("M", bound=Model)
_HOME = ".sweep"  # in the report's folder


class Agenda(Model):
    """What there is to do for one scenario."""

    scenario: str
    file: str | None = None  # of a user's scenario
    version: str | None = None  # of Kubernetes
    client_version: str | None = None
    error: str | None = None
    plans: list[SweepPlan] = Field(default_factory=list)
    shard: Shard | None = None

    @property
    def own_plans(self) -> list[SweepPlan]:
        """A plan's shard follows from the plan alone, since each machine's baselines may suggest other ones."""
        shard = self.shard or Shard(1, 1)
        return [plan for plan in self.plans if int(digest(plan.id), 16) % shard.total == shard.number - 1]


class Entry(Model):
    """How one plan ended."""

    plan: SweepPlan
    outcome: Outcome
    reason: str = ""
    symptoms: list[Symptom] = Field(default_factory=list)
    proof: str = ""
    late_seconds: float = 0
    warnings: list[str] = Field(default_factory=list)
    evidence: Evidence | None = None


class Journal:
    """Of one scenario."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @classmethod
    def of(cls, report_folder: Path, scenario: str) -> "Journal":
        folder = report_folder / _HOME / digest(scenario)
        folder.mkdir(parents=True, exist_ok=True)
        return cls(folder)

    def agenda(self) -> Agenda | None:
        return self._read(Agenda, "agenda")

    def has_entry(self, plan: SweepPlan) -> bool:
        return (self._folder / f"{plan.id}.json").exists()

    def recording_of(self, plan: SweepPlan) -> Path:
        return self._folder / f"{plan.id}{stored.SUFFIX}"

    def entries(self) -> list[Entry]:
        agenda = self.agenda()
        return [entry for plan in (agenda.plans if agenda else []) if (entry := self._read(Entry, plan.id))]

    def save(self, record: Agenda | Entry) -> None:
        file = self._folder / f"{record.plan.id if isinstance(record, Entry) else 'agenda'}.json"
        write_atomically(file, record.model_dump_json())

    def forget_errors(self) -> None:
        """What gave no verdict is tried again on resuming: the interruption may have been its cause."""
        for entry in self.entries():
            if entry.outcome == "error":
                (self._folder / f"{entry.plan.id}.json").unlink()
        agenda = self.agenda()
        if agenda and agenda.error:
            (self._folder / "agenda.json").unlink()

    @contextlib.contextmanager
    def claim(self, name: str, *, wait: bool = False) -> Iterator[bool]:
        """Whether this process now has that piece of work to itself. A claim dies with its process."""
        lock = FileLock(self._folder / f"{name}.lock", blocking=wait)
        with contextlib.suppress(Timeout):
            lock.acquire()
        try:
            yield lock.is_locked
        finally:
            lock.release()

    def _read(self, kind: type[M], name: str) -> M | None:
        file = self._folder / f"{name}.json"
        return kind.model_validate_json(file.read_bytes()) if file.exists() else None


def all_in(report_folder: Path) -> list[Journal]:
    return [Journal(path) for path in (report_folder / _HOME).iterdir() if path.is_dir()]


def prepare(report_folder: Path, setup: str, *, resume: bool) -> None:
    """Starts anew, or checks that the sweep to resume had the same `setup`."""
    home = report_folder / _HOME
    stamp = home / "setup"
    if not resume:
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir(parents=True)
        stamp.write_text(setup)
    elif not stamp.exists():
        raise HarnessError(f"{report_folder} holds no sweep to resume; leave out --spur-resume")
    elif stamp.read_text() != setup:
        raise HarnessError(
            f"the sweep in {report_folder} was of another build, target or options, so its results do not count "
            "for this one; leave out --spur-resume"
        )
    for journal in all_in(report_folder):
        journal.forget_errors()
