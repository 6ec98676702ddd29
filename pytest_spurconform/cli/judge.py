"""Judge recordings again, with no cluster.

Example: spurconform judge spurconform-report/recordings/OP-12.json.gz
"""

import argparse
import fnmatch
from pathlib import Path

from pytest_spurconform._base.errors import HarnessError, unknown
from pytest_spurconform.engine import findings, stored
from pytest_spurconform.engine.expected import refuse_to_ignore_all
from pytest_spurconform.engine.verdict import Case, Need, verdict
from pytest_spurconform.history.records import Observed
from pytest_spurconform.report.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="a file of a report's recordings/"
    )
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="KIND.FIELD",
        help="as if it were in `ignoredFields`; repeats",
    )


def main(arguments: argparse.Namespace) -> int:
    outcomes = set()
    recordings = list(map(stored.read, arguments.files))
    _require_kinds(arguments.ignore, [case for cases, _ in recordings for case in cases])
    for cases, expected in recordings:
        expected.ignored += arguments.ignore
        refuse_to_ignore_all(expected.ignored)
        for case in cases:
            answer = verdict(case, expected)
            if isinstance(answer, Need):
                outcome, lines = (
                    "error",
                    ["it needs a run that the recording lacks", *(one.text for one in answer.suspected)],
                )
            else:
                outcome = answer.outcome
                lines = [
                    answer.reason,
                    *(one.text for one in answer.symptoms),
                    *(f"allowed by {rule}" for rule in answer.rules),
                ]
            outcomes.add(outcome)
            print(printable("\n    ".join([f"{outcome}: {_circumstance(case)}", *filter(None, lines)])))
    return 1 if "failed" in outcomes else 2 if "error" in outcomes or "passed" not in outcomes else 0


def _circumstance(case: Case) -> str:
    said = findings.circumstance(case.plan)
    is_named = case.plan.definition and case.plan.fault == "none"
    return said if is_named or not case.scenario.about else f"{said}, as {case.scenario.about}"


def _require_kinds(patterns: list[str], cases: list[Case]) -> None:
    kinds = {one.kind for case in cases for run in case.runs for one in run.history.of(Observed)}
    for kind in (pattern.partition(".")[0] for pattern in patterns):
        if not fnmatch.filter(kinds, kind):
            raise HarnessError(f"--ignore: {unknown('kind', kind, sorted(kinds))}")
