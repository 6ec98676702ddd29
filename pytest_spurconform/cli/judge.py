"""Judge recordings again, with no cluster.

Example: spurconform judge spurconform-report/recordings/OP-12.json.gz
"""

import argparse
from pathlib import Path

from pytest_spurconform.engine import findings, stored
from pytest_spurconform.engine.expected import refuse_to_ignore_all
from pytest_spurconform.engine.verdict import Need, verdict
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
    for file in arguments.files:
        cases, expected = stored.read(file)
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
            print(
                printable(
                    "\n    ".join([f"{outcome}: {findings.circumstance(case.plan)}", *filter(None, lines)])
                )
            )
    return 1 if "failed" in outcomes else 2 if "error" in outcomes or "passed" not in outcomes else 0
