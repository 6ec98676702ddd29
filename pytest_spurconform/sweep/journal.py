"""A sweep's work so far, as files. Workers share it, and an interrupted sweep goes on from it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from pydantic import Field

from pytest_spurconform._base.files import write_atomically
from pytest_spurconform.report.model import Model
from pytest_spurconform.sweep.end_state import State
from pytest_spurconform.sweep.model import SweepPlan, digest
from pytest_spurconform.sweep.outcome import Outcome

M = TypeVar("M", bound=Model)


class Baseline(Model):
    scenario: str
    file: str | None = None  # of a user's scenario
    version: str | None = None  # of Kubernetes
    error: str | None = None
    ends: list[State] = Field(default_factory=list)
    plans: list[SweepPlan] = Field(default_factory=list)


class Entry(Model):
    plan: SweepPlan
    outcome: Outcome
    is_confirmed: bool = False
    doubt: str | None = None  # why its replays did not confirm it


class Journal:
    """Of one scenario."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @classmethod
    def of(cls, home: Path, scenario: str) -> "Journal":
        folder = home / digest(scenario)
        folder.mkdir(parents=True, exist_ok=True)
        return cls(folder)

    def baseline(self) -> Baseline | None:
        return self._read(Baseline, "baseline")

    def entry(self, plan: SweepPlan) -> Entry | None:
        return self._read(Entry, plan.id)

    def entries(self) -> list[Entry]:
        baseline = self.baseline()
        return list(filter(None, map(self.entry, baseline.plans if baseline else [])))

    def suspects(self) -> dict[str, list[Entry]]:
        """By component and symptom: from outside, that is what a shared cause looks like."""
        groups: dict[str, list[Entry]] = {}
        for entry in self.entries():
            if entry.outcome.verdict == "suspect":
                groups.setdefault(digest(entry.plan.component, entry.outcome.symptom), []).append(entry)
        return groups

    def save(self, record: Baseline | Entry) -> None:
        file = self._folder / f"{record.plan.id if isinstance(record, Entry) else 'baseline'}.json"
        write_atomically(file, record.model_dump_json())

    def forget_errors(self) -> None:
        """What gave no verdict is tried again on resuming: the interruption may have been its cause."""
        for entry in self.entries():
            if entry.outcome.verdict == "no verdict":
                (self._folder / f"{entry.plan.id}.json").unlink()
        baseline = self.baseline()
        if baseline and baseline.error:
            (self._folder / "baseline.json").unlink()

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
