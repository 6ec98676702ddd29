"""Small reports for the tests of the formats and of merging."""

from pytest_spurconform.report import model
from pytest_spurconform.report.model import Evidence, Moment, Report, Result

HOSTILE = '</pre><script>document.title="run"</script><img src="http://127.0.0.1:9/x"> | [a](b) `\n::error::x\x00\x1b[2J'


def result(id, outcome, **more):
    profile = {"SPUR": "spur", "SCH": "scheduler"}.get(id.partition("-")[0], "spur")
    return Result(
        **{"id": id, "profile": profile, "level": "core", "title": f"Title of {id}", **more}, outcome=outcome
    )


def failure(id, words="no RegisterAgent", **more):
    moments = [
        Moment(seconds=0.1, lane="test", kind="step", text="the node is idle"),
        Moment(seconds=0.2, lane="test", kind="fault", text="the node is removed"),
        Moment(seconds=1.5, lane="operator", kind="refusal", text=f"Heartbeat() -> NOT_FOUND: {words}"),
        Moment(seconds=1.6, lane="cluster", kind="event", text=words),
    ]
    return result(
        id,
        "failed",
        expected="the node is registered again",
        observed=words,
        link="https://github.com/ROCm/spur/issues/809",
        rerun=f"pytest -m conformance --spur-only={id}",
        faults=[{"description": "the node is removed", "proof": words}],
        evidence=Evidence(
            timeline=moments,
            logs={"controller": "", "operator": f"{words}\n{'long' * 200}"},
            objects=[{"kind": "Node", "metadata": {"name": words}}],
        ),
        **more,
    )


def report(*results, cluster="local", version="v1.34.3", digest=None, build="1.0", origin="spur", **more):
    profiles = [
        {
            "name": name,
            "verdict": model.verdict_of([one for one in results if one.profile == name]),
            "components": [
                {"name": "operator", "origin": origin, "digest": digest},
                {"name": "controller", "origin": origin},
            ],
        }
        for name in dict.fromkeys(one.profile for one in results)
    ]
    fields = {
        "api_version": "spurconform/v1",
        "kind": "ConformanceReport",
        "date": "2026-01-02T03:04:05+00:00",
        "suite_version": "0.1.0",
        "implementation": {"organization": "ROCm", "project": "spur", "version": build},
        "kubernetes": {"cluster": cluster, "version": version},
    }
    return Report(
        **fields | more, verdict=model.verdict_of(results), profiles=profiles, results=list(results)
    )


def of_every_outcome(**more):
    return report(
        result("SPUR-1", "passed"),
        failure("SPUR-2", HOSTILE),
        failure("SPUR-3", known_failure="tracked upstream"),
        result("SPUR-4", "passed", known_failure="once flaky"),
        result("SPUR-5", "error", reason="the operator never started", link="javascript:alert(1)"),
        result("SPUR-6", "skipped"),
        result("SPUR-7", "not-applicable", reason="not claimed"),
        **more,
    )
