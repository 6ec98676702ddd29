"""A sweep's work so far, as files. Workers share it, and an interrupted sweep goes on from it."""

import contextlib
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from pydantic import Field

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.files import write_atomically
from pytest_spurconform._base.shards import Shard
from pytest_spurconform.oracles.noise import masked
from pytest_spurconform.report.model import Model
from pytest_spurconform.sweep.outcome import Outcome
from pytest_spurconform.sweep.picture import Picture
from pytest_spurconform.sweep.plan import SweepPlan, digest

M = TypeVar("M", bound=Model)
_HOME = ".sweep"  # in the report's folder


class Baseline(Model):
    scenario: str
    file: str | None = None  # of a user's scenario
    is_command: bool = False
    version: str | None = None  # of Kubernetes
    client_version: str | None = None
    error: str | None = None
    needs_new_pods: bool = False  # it does not pass on those of an earlier run
    plans: list[SweepPlan] = Field(default_factory=list)
    shard: Shard | None = None

    @property
    def own_plans(self) -> list[SweepPlan]:
        """A plan's shard follows from the plan alone, since each machine's clean runs may suggest other ones."""
        shard = self.shard or Shard(1, 1)
        return [plan for plan in self.plans if int(digest(plan.id), 16) % shard.total == shard.number - 1]


class Entry(Model):
    plan: SweepPlan
    outcome: Outcome
    confirmed: Outcome | None = None  # a replay's, with only the symptoms that every replay had
    doubt: str | None = None  # why its replays did not confirm it
    lacks_a_replay: bool = False  # one had no verdict

    @property
    def is_confirmed(self) -> bool:
        return self.confirmed is not None

    @property
    def cause(self) -> str:
        """Its place and symptoms: from outside, that is what a shared cause looks like."""
        return digest(self.plan.place, sorted(masked(symptom.text) for symptom in self.outcome.symptoms))


class Journal:
    """Of one scenario."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @classmethod
    def of(cls, report_folder: Path, scenario: str) -> "Journal":
        folder = report_folder / _HOME / digest(scenario)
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
        """By cause."""
        groups: dict[str, list[Entry]] = {}
        for entry in self.entries():
            if entry.outcome.verdict == "suspect":
                groups.setdefault(entry.cause, []).append(entry)
        return groups

    def pictures(self) -> list[Picture]:
        """One for each run with no fault."""
        files = sorted(self._folder.glob("picture-*.json"))
        return [Picture.model_validate_json(file.read_bytes()) for file in files]

    def add_picture(self, picture: Picture) -> None:
        write_atomically(self._folder / f"picture-{uuid.uuid4()}.json", picture.model_dump_json())

    def forget_pictures(self) -> None:
        for file in self._folder.glob("picture-*.json"):
            file.unlink()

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


def all_in(report_folder: Path) -> list[Journal]:
    return [Journal(path) for path in (report_folder / _HOME).iterdir() if path.is_dir()]


def prepare(report_folder: Path, setup: str, *, resume: bool) -> None:
    """Starts anew, or checks that the sweep to resume had the same `setup`."""
    home = report_folder / _HOME
    stamp = home / "setup"
    if not resume:
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir()
        stamp.write_text(setup)
    elif not stamp.exists():
        raise HarnessError(f"{report_folder} holds no sweep to resume; leave out --spur-resume")
    elif stamp.read_text() != setup:
        raise HarnessError(
            f"the sweep in {report_folder} was set up as {stamp.read_text()}; repeat that, or leave out --spur-resume"
        )
    for journal in all_in(report_folder):
        journal.forget_errors()
