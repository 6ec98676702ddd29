"""The time and the memory of a command."""

import contextlib
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

_SECONDS_A_LOOK = 2  # a look at a control plane's memory takes processor time from it


@dataclass(frozen=True)
class Use:
    seconds: float
    megabytes: float
    status: int
    output: str


def measure(argv: list[str], cwd: Path, log: Path, statuses: tuple[int, ...] = (0,)) -> Use:
    began = time.monotonic()
    peak = 0.0
    with log.open("wb") as output, subprocess.Popen(argv, cwd=cwd, stdout=output, stderr=output) as run:
        while run.poll() is None:
            peak = max(peak, _family_megabytes(run.pid))
            with contextlib.suppress(subprocess.TimeoutExpired):
                run.wait(_SECONDS_A_LOOK)
    use = Use(time.monotonic() - began, peak, run.returncode, log.read_text(errors="replace"))
    if use.status not in statuses:
        sys.exit(f"{argv} failed:\n{use.output}")
    return use


def _family_megabytes(pid: int) -> float:
    """Proportional set size, so that shared pages count once."""
    with contextlib.suppress(OSError, IndexError):
        own = int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1000
        children = " ".join(task.read_text() for task in Path(f"/proc/{pid}/task").glob("*/children"))
        return own + sum(_family_megabytes(int(child)) for child in children.split())
    return 0
