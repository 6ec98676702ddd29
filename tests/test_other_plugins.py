"""What a run gives to pytest's --junitxml, to allure-pytest and to pytest-rerunfailures."""

import json
import shutil
from pathlib import Path

import pytest

PROJECTS = Path(__file__).parent / "projects"


@pytest.mark.parametrize(
    ("test", "workers", "verdict", "status"),
    [
        ("fails_once", "-n0", "nonconformant", 1),
        ("fails_once", "-n1", "nonconformant", 1),
        ("breaks_once", "-n0", "inconclusive", 1),
    ],
)
def test_worst_attempt_stands_in_the_report_and_the_exit_status(
    pytester, conform, test, workers, verdict, status
):
    shutil.copytree(PROJECTS / "attempts", pytester.path, dirs_exist_ok=True)

    run = conform(f"check_attempts.py::test_{test}", "--spur-target=target.yaml", "--reruns=1", workers)

    assert (run.report["verdict"], run.ret) == (verdict, status)


@pytest.mark.parametrize(
    ("tests", "blocked_by", "status"),
    [("chain", ["DB-1", "DB-5"], 0), ("steady", [None], 1)],
)
def test_known_failure_excuses_what_it_blocks_unless_it_passes(pytester, conform, tests, blocked_by, status):
    shutil.copytree(PROJECTS / "attempts", pytester.path, dirs_exist_ok=True)
    run = conform("check_attempts.py", "--spur-target=target.yaml", "-k", tests)

    assert [one.get("blockedBy") for one in run.report["results"] if one["outcome"] == "failed"] == blocked_by
    assert run.ret == status


@pytest.mark.cluster
def test_allure_and_junit_get_the_evidence_and_no_secret(pytester):
    shutil.copytree(PROJECTS / "leaks", pytester.path, dirs_exist_ok=True)
    options = ["--spur-report=out", "--alluredir=out/own", "--junitxml=out/own.xml", "-ra", "--showlocals"]

    run = pytester.runpytest_subprocess("check_leaks.py", "--spur-target=target.yaml", *options)

    outputs = {file: file.read_text() for file in Path("out").rglob("*") if file.is_file()}
    for where, text in (outputs | {"terminal": run.stdout.str()}).items():
        for piece in ("Zq8vK2", "Yd3Ns6", "GfA1ue", "Hb5nW9", "Vc7jM4"):
            assert piece not in text, where
    results = [json.loads(outputs[file]) for file in Path("out/own").glob("*-result.json")]
    by_name = {result["name"]: result for result in results}
    assert {name: result["status"] for name, result in by_name.items()} == {
        "test_plain": "failed",
        "test_fixture_breaks": "broken",
        "test_gives_up": "skipped",
        "DB-1: The database is reached.": "failed",
        "DB-2: The fault fires.": "broken",
    }
    plain = by_name["test_plain"]
    attached = {one["name"]: outputs[Path("out/own", one["source"])] for one in plain["attachments"]}
    assert any("the key is there" in step["name"] for step in plain["steps"])
    assert "using [redacted-" in attached["log of operator"]
    assert "settings" in attached["objects"]
    assert attached["timeline"].startswith("<svg")
    assert by_name["DB-2: The fault fires."]["steps"][0]["name"].startswith("fault: ")
    requirement = by_name["DB-1: The database is reached."]
    assert requirement["links"][0]["url"] == "https://example.com/issues/1"
    assert "token: no such file" in requirement["statusDetails"]["message"]
