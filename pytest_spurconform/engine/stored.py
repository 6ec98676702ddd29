"""A file with the recordings of some cases, whole enough for them to be judged again with no cluster."""

import gzip
import json
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import ValidationError

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.engine.expected import Expected
from pytest_spurconform.engine.plan import SweepPlan
from pytest_spurconform.engine.recording import Job, Recording
from pytest_spurconform.engine.scenario import Scenario
from pytest_spurconform.engine.verdict import Case
from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import Json, Observed
from pytest_spurconform.oracles.crashes import PANIC
from pytest_spurconform.report.redaction import Redactor

SUFFIX = ".json.gz"
_HEAD = {"apiVersion": "spurconform/v1", "kind": "Recording"}
_MOST_BYTES = 1 << 29
_LONGEST_LOG = 200_000
_FACTS = (
    *("scope", "samples", "made_at", "ended", "proof", "fault_began", "fault_ended"),
    *("error", "is_spoiled", "not_applicable", "had_twin", "unsettled", "notes"),
)
_EXPECTED = ("ignored", "retains", "plain", "unsettled", "background", "leaked")
_UNREAD = {"WatchEvent", "Change", "Step"}  # no verdict looks at them


def teach(redactor: Redactor, cases: Sequence[Case], expected: Expected) -> None:
    """Before anything of those cases is shown."""
    for run in _runs_of(cases, expected):
        redactor.learn_objects(change.object for change in run.history.of(Observed) if change.kind != "Event")


def packed(cases: Sequence[Case], expected: Expected, redactor: Redactor) -> bytes:
    teach(redactor, cases, expected)
    places = {run: place for place, run in enumerate(_runs_of(cases, expected))}
    content = _HEAD | {
        "expected": {key: getattr(expected, key) for key in _EXPECTED},
        "baselines": [places[run] for run in _baselines_of(cases, expected)],
        "cases": [
            {
                "scenario": redactor.data(case.scenario.model_dump(exclude_defaults=True)),
                "plan": redactor.data(case.plan.model_dump(exclude_none=True, exclude={"definition"})),
                "runs": [places[run] for run in case.runs],
                "options": {"kinds": list(case.kinds), "is_plain": case.is_plain, "rigour": case.rigour},
            }
            for case in cases
        ],
        "runs": [_as_data(run, redactor) for run in places],
    }
    return gzip.compress(json.dumps(content).encode(), compresslevel=6, mtime=0)


def read(file: Path) -> tuple[list[Case], Expected]:
    try:
        with gzip.open(file) as stream:
            unpacked = stream.read(_MOST_BYTES + 1)
        if len(unpacked) > _MOST_BYTES:
            raise ValueError(f"it unpacks to more than {_MOST_BYTES >> 20} MiB")
        content = json.loads(unpacked)
        if not _HEAD.items() <= content.items():
            raise ValueError("it is of another kind or version")
        if not content["cases"]:
            raise ValueError("it holds no case")
        runs = [_from_data(data) for data in content["runs"]]
        expected = Expected(**content["expected"])
        for place in content["baselines"]:
            expected.add(runs[place])
        return [_case_of(data, runs) for data in content["cases"]], expected
    except (
        OSError,
        EOFError,
        zlib.error,
        ValidationError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
    ) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise HarnessError(
            f"cannot read {file} as a recording: {cause}; name a file of a report's recordings/"
        ) from error


def _baselines_of(cases: Sequence[Case], expected: Expected) -> list[Recording]:
    scenarios = [one for case in cases for one in [case.scenario, *case.scenario.likes]]
    names = dict.fromkeys([expected.plain, *(scenario.name for scenario in scenarios)])
    broken = [expected.broken[name] for name in names if name in expected.broken]
    return [*(run for name in names for run in expected.baselines[name]), *broken]


def _runs_of(cases: Sequence[Case], expected: Expected) -> list[Recording]:
    return list(
        dict.fromkeys([*_baselines_of(cases, expected), *(run for case in cases for run in case.runs)])
    )


def _as_data(run: Recording, redactor: Redactor) -> Json:
    facts = {name: getattr(run, name) for name in _FACTS}
    job = run.job.model_dump(exclude_defaults=True, exclude={"plan": {"definition"}})
    return redactor.data(facts | {"job": job}) | {"history": list(_entries(run.history, redactor))}  # type: ignore[no-any-return]


def _entries(history: History, redactor: Redactor) -> Iterator[Json]:
    for entry in history.as_data():
        [(kind, fields)] = entry.items()
        if kind == "Output" and len(fields["text"]) > _LONGEST_LOG and not PANIC.search(fields["text"]):
            fields["text"] = fields["text"][-_LONGEST_LOG:].partition("\n")[2]
        if kind == "ApiCall":
            fields["request"] = None
        if kind not in _UNREAD:
            yield {kind: redactor.data(fields)}


def _from_data(data: Json) -> Recording:
    facts = {name: data[name] for name in _FACTS}
    return Recording(Job.model_validate(data["job"]), History.from_data(data["history"]), **facts)


def _case_of(data: Json, runs: list[Recording]) -> Case:
    scenario = Scenario.model_validate(data["scenario"])
    plan = SweepPlan.model_validate(data["plan"])
    if scenario.about and plan.fault == "none" and not data["options"]["is_plain"]:
        plan.definition = scenario
    return Case(scenario, plan, [runs[place] for place in data["runs"]], **data["options"])
