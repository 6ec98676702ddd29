"""Write a target.yaml to start from, and its JSON Schema for editors."""

import argparse
import json
from pathlib import Path

from pytest_spurconform._base import options
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cli.init import preset
from pytest_spurconform.cli.init.project_target import ProjectTarget
from pytest_spurconform.profiles import registry
from pytest_spurconform.report.text import printable
from pytest_spurconform.target import schema

SCHEMA_FILE = "target.schema.json"
_HEAD = f"# yaml-language-server: $schema={SCHEMA_FILE}\napiVersion: spurconform/v1\nkind: Target\n"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--from", dest="project", type=Path, metavar="DIR", help="the root of an operator's project"
    )
    source.add_argument("--preset", help=f"one of {', '.join(registry.target_loader().presets)}")
    parser.add_argument(
        "file",
        nargs="?",
        type=Path,
        default=Path("target.yaml"),
        help="where to write it (default: target.yaml)",
    )
    options.declare(parser.add_argument, "var")


def main(arguments: argparse.Namespace) -> int:
    file: Path = arguments.file
    given = dict(arguments.spur_var or [])
    if arguments.project:
        target = ProjectTarget(arguments.project, file.parent, given)
        _write(file, "".join(f"{line}\n" for line in target.lines()))
        print(printable("\n".join(target.choices())))
        print(f"Wrote {file}. Next:\n  spurconform run --spur-target {file}{target.run_options}")
    elif arguments.preset or given:
        _write(file, "".join(f"{line}\n" for line in preset.lines(arguments.preset or "reference", given)))
        print(f"Wrote {file}. Edit it, then:")
        for command in ("doctor", "run"):
            print(f"  spurconform {command} --spur-target {file}")
    else:
        _write(file, preset.BARE)
        print(
            f"Wrote {file}, which tests the reference. For your own operator, use `spurconform init --from DIR`."
        )
    return 0


def _write(file: Path, body: str) -> None:
    try:
        with file.open("x", encoding="utf-8") as stream:
            stream.write(_HEAD + body)
        file.with_name(SCHEMA_FILE).write_text(json.dumps(schema.for_editors(), indent=2) + "\n")
    except OSError as error:
        raise HarnessError(f"cannot write {error.filename}: {error.strerror}; name another file") from error
