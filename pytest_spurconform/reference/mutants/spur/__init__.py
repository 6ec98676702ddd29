"""Spur's mutants, one module for each subject."""

from typing import Any

from pytest_spurconform.reference.common.work_queue import WorkQueue
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.mutants.spur.endings import *  # noqa: F403
from pytest_spurconform.reference.mutants.spur.launches import *  # noqa: F403
from pytest_spurconform.reference.mutants.spur.nodes import *  # noqa: F403
from pytest_spurconform.reference.mutants.spur.spurjobs import *  # noqa: F403

does_nothing = Mutant(
    "spur-does-nothing", "Starts, watches and answers, but reconciles nothing.", {}, does_nothing=True
)


@does_nothing.replaces(WorkQueue, "add")
def _drop_work(self: WorkQueue[Any], key: object) -> None:
    pass
