"""Write a target.yaml to start from, and its JSON Schema for editors.

Example: spurconform init --from .
"""

import argparse
import json
import shlex
from pathlib import Path

from pytest_spurconform._base import options
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cli.init import preset
from pytest_spurconform.cli.init.project_target import Named, ProjectTarget
from pytest_spurconform.deploy.bundle import noting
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
    choices = parser.add_argument_group("with --from, in place of what it would choose")
    install = choices.add_mutually_exclusive_group()
    install.add_argument("--chart", type=Path, metavar="PATH", help="the operator's Helm chart")
    for group, option, meaning in (
        (install, "--manifests", "a file, folder, kustomization or OLM bundle that installs it"),
        (choices, "--values", "a values file for the chart"),
        (choices, "--samples", "a file or folder with its resources"),
    ):
        group.add_argument(
            option, type=Path, action="append", default=[], metavar="PATH", help=f"{meaning}; may be repeated"
        )
    options.declare(parser.add_argument, "var")


def main(arguments: argparse.Namespace) -> int:
    file: Path = arguments.file
    given = dict(arguments.spur_var or [])
    install = [arguments.chart] if arguments.chart else arguments.manifests
    named = Named(_existing(install), _existing(arguments.values), _existing(arguments.samples), given)
    if (named.install or named.values or named.samples) and not arguments.project:
        raise HarnessError("--chart, --manifests, --values and --samples go with --from; add `--from .`")
    if named.values and arguments.manifests:
        raise HarnessError("--values is for a chart; leave it out, or use --chart in place of --manifests")
    if arguments.project:
        _from_project(arguments.project, file, named)
    elif arguments.preset or given:
        _write(file, "".join(f"{line}\n" for line in preset.lines(arguments.preset or "reference", given)))
        print(f"Wrote {file}. Edit it, then:")
        for command in ("doctor", "run"):
            print(f"  spurconform {command}{_target_option(file)}")
    else:
        _write(file, preset.BARE)
        print(
            f"Wrote {file}, which tests the reference. For your own operator, use `spurconform init --from DIR`."
        )
    return 0


def _from_project(root: Path, file: Path, named: Named) -> None:
    problems: list[str] = []
    with noting(problems, f"a CRD or a workload in {root}"):
        target = ProjectTarget(root, file, named)
        choices = "\n".join(target.choices())
        _write(file, "".join(f"{line}\n" for line in target.lines()))
    if problems:
        raise HarnessError(printable(problems[0]))
    for copy, text in target.copies.items():
        _write_copy(copy, text, file)
    print(printable(choices))
    print(f"Wrote {file}. Next:\n  spurconform run{_target_option(file)}{target.run_options}")


def _existing(paths: list[Path]) -> list[Path]:
    for path in paths:
        if not path.exists():
            raise HarnessError(f"{path} does not exist; give a path from the working folder")
    return [path.resolve() for path in paths]


def _target_option(file: Path) -> str:
    return (
        "" if file.resolve() == Path("target.yaml").resolve() else f" --spur-target {shlex.quote(str(file))}"
    )


def _write_copy(copy: Path, text: str, target: Path) -> None:
    """Never over a file that the user may have edited."""
    try:
        if not (copy.is_file() and copy.read_bytes() == text.encode()):
            with copy.open("xb") as stream:
                stream.write(text.encode())
    except OSError as error:
        target.unlink()
        raise HarnessError(f"cannot write {copy}: {error.strerror}; move it, or name another file") from error


def _write(file: Path, body: str) -> None:
    try:
        with file.open("x", encoding="utf-8") as stream:
            stream.write(_HEAD + body)
        file.with_name(SCHEMA_FILE).write_text(json.dumps(schema.for_editors(), indent=2) + "\n")
    except OSError as error:
        raise HarnessError(f"cannot write {error.filename}: {error.strerror}; name another file") from error
