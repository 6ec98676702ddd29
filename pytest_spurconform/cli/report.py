"""Merge the reports of one build, from shards and Kubernetes versions, or compare two builds.

Example: spurconform report shard-1 shard-2 --output merged
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.report import files, html, markdown, merge, table
from pytest_spurconform.report.model import Report
from pytest_spurconform.report.output import Output
from pytest_spurconform.sweep import formats
from pytest_spurconform.sweep import merge as sweep_merge
from pytest_spurconform.sweep import summary as sweep_summary
from pytest_spurconform.sweep.model import read_report as read_sweep

_OUTPUT = Output(".spurconform-merged.json")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="+",
        type=Path,
        metavar="PATH",
        help="a report's folder or file, or a folder of reports",
    )
    parser.add_argument(
        "--compare", action="store_true", help="take two paths, before and after; exit with 1 on a regression"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="DIR",
        help="also write index.html, summary.md and each run's report",
    )


def main(arguments: argparse.Namespace) -> int:
    return _report(arguments.paths, arguments.output, compare=arguments.compare)


def _report(paths: list[Path], output: Path | None, *, compare: bool) -> int:
    if output:
        _refuse_to_overwrite(paths, output)
        _OUTPUT.clear(output)  # now, so that a refused merge leaves no earlier verdict
    if sweeps := _sweeps(paths, output):
        if compare:
            raise HarnessError("--compare takes the reports of runs, and these are of sweeps")
        return _merge_sweeps(sweeps, output)
    if not compare:
        result = table.matrix(_runs(paths, output))
    elif len(paths) == 2:
        result = table.comparison(*(_one_run(path, output) for path in paths))
    else:
        raise HarnessError(f"--compare takes two paths, before and after, not {len(paths)}")
    if output:
        _point_at_copies(result, output)
    summary = markdown.render(result)
    if output:
        _write(result, summary, output)
    print(summary, end="")
    return int(any(row.change == table.REGRESSED for row in result.rows))


def _sweeps(paths: list[Path], output: Path | None) -> list[Path]:
    """The sweeps' reports, unless a path holds a run's report too."""
    if any(_named(path, files.REPORT, output) for path in paths):
        return []
    found = [_named(path, sweep_summary.REPORT, output) for path in paths]
    for path, sweeps in zip(paths, found, strict=True):
        if any(found) and not sweeps:
            raise HarnessError(
                f"{path} holds no {sweep_summary.REPORT}; name the folders of the sweep's shards"
            )
    return list({file.resolve(): file for sweeps in found for file in sweeps}.values())


def _merge_sweeps(found: list[Path], output: Path | None) -> int:
    if output:
        sweep_summary.clear(output)
    report = sweep_merge.joined({str(file): read_sweep(file) for file in found}, output)
    if output:
        sweep_summary.write_merged(report, output, [file.parent for file in found])
    print(formats.markdown(report), end="")
    return 0


def _runs(paths: Iterable[Path], output: Path | None) -> list[Report]:
    found: dict[Path, Path] = {}
    for path in paths:
        found |= {file.resolve(): file for file in _find(path, output)}
    reports = {str(file): files.read(file, with_evidence=bool(output)) for file in found.values()}
    return merge.runs(reports)


def _one_run(path: Path, output: Path | None) -> Report:
    runs = _runs([path], output)
    if len(runs) > 1:
        names = ", ".join(str(run.kubernetes) for run in runs)
        raise HarnessError(f"{path} holds several runs: {names}; name the folder of one")
    return runs[0]


def _refuse_to_overwrite(paths: Iterable[Path], output: Path) -> None:
    for path in paths:
        if _is_written(path if path.is_dir() else path.parent, output):
            raise HarnessError(f"--output {output} would overwrite {path}; name another folder")


def _find(path: Path, output: Path | None) -> list[Path]:
    found = _named(path, files.REPORT, output) if path.is_dir() else [path]
    if found:
        return found
    raise HarnessError(
        f"there is no {files.REPORT} in or below {path}; name a folder that --spur-report wrote"
    )


def _named(path: Path, name: str, output: Path | None) -> list[Path]:
    """The path itself, the file in that folder, or else all below it."""
    if not path.is_dir():
        return [path] if path.name == name else []
    if (path / name).exists():
        return [path / name]
    found = [file for file in sorted(path.rglob(name)) if not (output and _is_written(file.parent, output))]
    folders = {file.parent for file in found}
    return [file for file in found if file.parent.parent not in folders]  # a rerun or a replay is no shard


def _is_written(folder: Path, output: Path) -> bool:
    return folder.resolve() == output.resolve() or folder.resolve().is_relative_to(output.resolve() / "runs")


def _point_at_copies(result: table.Table, output: Path) -> None:
    for column in result.columns:
        for one in (one for one in column.report.results if one.evidence.saved):
            one.rerun = one.rerun and merge.with_plans_in(output / column.folder, one.rerun)
            for finding in one.findings or []:
                finding.replay = finding.replay and merge.with_plans_in(
                    output / column.folder, finding.replay
                )


def _write(result: table.Table, summary: str, output: Path) -> None:
    contents: dict[str, str | bytes] = {}
    for column in result.columns:
        files.clear(output / column.folder)
        found: dict[str, str | bytes] = {}
        for one in column.report.results:
            found |= one.evidence.saved
        found |= files.render(column.report)
        contents |= {str(Path(column.folder, name)): content for name, content in found.items()}
    contents |= {"index.html": html.table_page(result), "summary.md": summary}
    last = sorted(contents, key=lambda name: Path(name).name == files.REPORT)
    files.clear(output)
    _OUTPUT.write(output, {name: contents[name] for name in last})
