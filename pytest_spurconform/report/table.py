"""Requirements against runs: the versions of one build, or two builds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pytest_spurconform.report import merge, prerequisites, text, unclaimed
from pytest_spurconform.report.model import Report, Result

REGRESSED = "regressed"


@dataclass(frozen=True)
class Column:
    heading: str
    report: Report
    folder: str  # of the run's own report, relative to the table's


@dataclass(frozen=True)
class Row:
    requirement: Result
    cells: list[Result | None]  # None where a run does not have the requirement
    change: str = ""

    @property
    def notes(self) -> list[str]:
        """Of the last run that has any. Failures and advice are shown in full elsewhere."""
        found = [text.notes(cell) for cell in self.cells if cell and not (cell.went_wrong or cell.tried)]
        return next(filter(None, reversed(found)), [])


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    rows: list[Row]
    not_run: list[str]  # these ids have no row, nor has what was neither claimed nor tried
    is_comparison: bool = False

    @property
    def failures(self) -> list[tuple[Column, Result]]:
        return self._latest(lambda result: result.went_wrong)

    @property
    def advice(self) -> list[tuple[Column, Result]]:
        return self._latest(lambda result: result.is_advice)

    def _latest(self, fits: Callable[[Result], bool]) -> list[tuple[Column, Result]]:
        """For each requirement, the last run that fits. A failure of its own tells more than being blocked."""
        latest: dict[str, tuple[Column, Result]] = {}
        for row in self.rows:
            cells = [(column, cell) for column, cell in zip(self.columns, row.cells, strict=True) if cell]
            for column, cell in sorted(cells, key=lambda pair: not pair[1].is_blocked):
                if fits(cell):
                    latest[cell.id] = (column, cell)
        return [latest[one.id] for one in prerequisites.worst_first([cell for _, cell in latest.values()])]

    @property
    def editions(self) -> str:
        return " and ".join(dict.fromkeys(f"edition {column.report.edition}" for column in self.columns))

    @property
    def closing_notes(self) -> list[str]:
        """A note that does not hold for every run names its own."""
        by_run = {column.heading: unclaimed.notes(column.report.results) for column in self.columns}
        found = []
        for heading, notes in by_run.items():
            for note in notes:
                is_shared = all(note in others for others in by_run.values())
                found.append(note if is_shared else f"{heading}: {note}")
        for column in self.columns:
            profiles = [one for one in column.report.profiles if one.provisional]
            found += [f"The verdict on {one.name} is {text.PROVISIONAL}." for one in profiles]
        if self.not_run:
            found.append(f"Not run: {', '.join(self.not_run)}.")
        return list(dict.fromkeys(found))

    @property
    def changes(self) -> str:
        kinds = [row.change for row in self.rows if row.change]
        return (
            ", ".join(f"{kinds.count(kind)} {kind}" for kind in dict.fromkeys(kinds)) or "No outcome changed"
        )


def matrix(runs: Sequence[Report]) -> Table:
    columns = [
        Column(str(run.kubernetes), run, f"runs/{merge.name_of(run)}" if len(runs) > 1 else ".")
        for run in runs
    ]
    return _table(runs[0].build, columns, [Row(*found) for found in _aligned(runs)])


def comparison(before: Report, after: Report) -> Table:
    columns = []
    for side, run in (("before", before), ("after", after)):
        edition = "" if before.edition == after.edition else f", edition {run.edition}"
        columns.append(Column(f"{side}: {run.build} on {run.kubernetes}{edition}", run, f"runs/{side}"))
    rows = [Row(requirement, cells, _change(*cells)) for requirement, cells in _aligned([before, after])]
    return _table(f"{before.build} against {after.build}", columns, rows, is_comparison=True)


def _table(title: str, columns: list[Column], rows: list[Row], *, is_comparison: bool = False) -> Table:
    not_run = [row.requirement.id for row in rows if all(one.was_not_run for one in row.cells if one)]
    shown = [row for row in rows if not all(_is_outside(one) for one in row.cells if one)]
    return Table(title, columns, shown, not_run, is_comparison)


def _is_outside(result: Result) -> bool:
    return result.was_not_run or bool(result.unclaimed_feature and not result.tried)


def _aligned(runs: Sequence[Report]) -> list[tuple[Result, list[Result | None]]]:
    by_id = [_by_id(run) for run in runs]
    every: dict[str, Result] = {}
    for results in by_id:
        every |= results
    rows = []
    for requirement in merge.in_order(every.values()):
        rows.append((requirement, [results.get(requirement.id) for results in by_id]))
    return rows


def _by_id(run: Report) -> dict[str, Result]:
    return {result.id: result for result in run.results}


def _change(before: Result | None, after: Result | None) -> str:
    old = before.outcome if before else "skipped"
    new = after.outcome if after else "skipped"
    if old == new:
        return ""
    if old == "passed" and new in ("failed", "error"):
        return REGRESSED
    return "fixed" if (old, new) == ("failed", "passed") else "not comparable"
