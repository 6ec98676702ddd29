"""Times this checkout beside other releases, one run of each. The output and the reports go to build/bench.

BESIDE names the `spurconform` of release 0.2.0, and FIRST that of 0.1.0. TARGETS names real operators' target files.
ONLY is a regular expression that picks rows.
"""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from meter import Use, measure

HERE = Path(__file__).absolute().parent
OUTPUT = HERE.parent.parent / "build" / "bench"
OURS = str(Path(sys.executable).with_name("spurconform"))
REFERENCE = ["--spur-target=reference", "--spur-profile=operator"]
Command = list[str]


@dataclass(frozen=True)
class Row:
    what: str
    ours: Command
    other: Command | None


def beside(variable: str, *arguments: str) -> Command | None:
    return [os.environ[variable], *arguments] if os.environ.get(variable) else None


def with_children(count: int) -> Command:
    sample = OUTPUT / f"heap-{count}.yaml"
    heap = {"apiVersion": "bench.test/v1", "kind": "Heap", "metadata": {"name": "heap"}}
    sample.write_text(json.dumps(heap | {"spec": {"children": count}}))
    target = f"--spur-target={HERE / 'heap' / 'target.yaml'}"
    return [OURS, "run", target, f"--spur-var=sample={sample}", "--spur-only=OP-10"]


def rows() -> Iterator[Row]:
    for target in map(Path, os.environ.get("TARGETS", "").split()):
        run = ["run", f"--spur-target={target.absolute()}"]
        yield Row(
            f"edition 2 on {target.parent.name}", [OURS, *run, "--spur-edition=2"], beside("BESIDE", *run)
        )
        yield Row(f"edition 3 on {target.parent.name}", [OURS, *run], None)
    run = ["run", *REFERENCE, "--spur-edition=2"]
    yield Row("edition 2 on the reference", [OURS, *run], beside("BESIDE", *run))
    sweep = ["sweep", *REFERENCE, "--spur-budget=9h"]
    yield Row("a whole sweep of the reference", [OURS, *sweep], beside("BESIDE", *sweep))
    yield Row("edition 1", [OURS, "run", "--spur-edition=1"], beside("FIRST", "run"))
    one = ["run", "--spur-only=SPUR-2"]
    yield Row("one requirement", [OURS, *one], beside("FIRST", *one))
    yield Row("OP-10 with 2,000 children, beside 200", with_children(2000), with_children(200))


def use_of(command: Command, name: str) -> Use:
    folder = OUTPUT / re.sub(r"\W+", "-", name)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return measure(command, folder, folder / "output.txt", statuses=(0, 1))


def shown(use: Use) -> str:
    return f"{use.seconds:.1f} s, {use.megabytes:.0f} MB, exit {use.status}"


os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # a warm cache includes byte code
OUTPUT.mkdir(parents=True, exist_ok=True)
for row in rows():
    if re.search(os.environ.get("ONLY", ""), row.what):
        ours = use_of(row.ours, row.what)
        print(f"{row.what}: {shown(ours)}", flush=True)
        if row.other:
            other = use_of(row.other, f"{row.what} beside")
            print(f"    beside {shown(other)}: {ours.seconds / other.seconds:.2f} x the time", flush=True)
