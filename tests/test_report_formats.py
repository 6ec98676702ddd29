import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from markdown_it import MarkdownIt
from reports import HOSTILE, failure, of_every_outcome, report, result

from pytest_spurconform import cli
from pytest_spurconform.report import files, markdown, table

FROZEN = Path(__file__).parent / "release-0.1.0" / "report.yaml"


@pytest.fixture
def folder(tmp_path):
    files.write(of_every_outcome(), tmp_path)
    return tmp_path


def allure_results(folder):
    found = [json.loads(file.read_text()) for file in folder.glob("allure-results/*-result.json")]
    return sorted(found, key=lambda entry: entry["name"])


def test_junit_tells_outcomes_apart_and_keeps_a_known_failure_green(folder):
    root = ElementTree.parse(folder / "junit.xml").getroot()

    assert [root.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["7", "1", "1", "3"]
    assert [[(part.tag, part.get("type")) for part in case[1:]] for case in root.iter("testcase")] == [
        [("failure", None)],
        [("error", None)],
        [("skipped", "known-failure")],
        [],
        [("system-out", None)],
        [("skipped", "not-applicable")],
        [("skipped", "skipped")],
    ]
    assert "<script>" in root.findtext(".//failure")
    assert "now passes" in root.findtext(".//system-out")


def test_allure_does_not_take_another_build_for_a_retry(tmp_path):
    for build in ("1.0", "1.1"):
        files.write(report(result("SPUR-1", "passed"), build=build), tmp_path / build)

    (old,), (new,) = allure_results(tmp_path / "1.0"), allure_results(tmp_path / "1.1")
    assert old["historyId"] != new["historyId"]


def test_allure_has_steps_link_and_attachments(folder):
    entries = allure_results(folder)
    _, failed, known, fixed, broken, *_ = entries

    assert " ".join(one["status"] for one in entries) == "passed failed failed passed broken skipped skipped"
    labels = {label["name"]: label["value"] for label in failed["labels"]}
    assert (labels["suite"], labels["story"]) == ("spur", "SPUR-2")
    assert failed["links"][0]["url"] == "https://github.com/ROCm/spur/issues/809"
    assert "links" not in broken
    assert [step["status"] for step in failed["steps"]] == ["passed", "passed", "failed"]
    attached = {one["name"]: folder / "allure-results" / one["source"] for one in failed["attachments"]}
    assert ElementTree.parse(attached["timeline"]).getroot().tag.endswith("svg")
    assert "<script>" in attached["log of operator"].read_text()
    assert (known["statusDetails"]["known"], failed["statusDetails"]["known"]) == (True, False)
    assert "now passes" in fixed["statusDetails"]["message"]


def test_yaml_flags_only_the_known_failure_that_passes(folder):
    results = yaml.safe_load((folder / "report.yaml").read_text())["results"]

    assert [one["id"] for one in results if one.get("nowPasses")] == ["SPUR-4"]


def test_markdown_keeps_hostile_text_as_text():
    run = of_every_outcome(build=HOSTILE)
    run.results[0].title = HOSTILE

    source = markdown.render(table.matrix([run]))
    page = MarkdownIt("commonmark").enable("table").render(source)

    assert not any(markup in page for markup in ("<script", "<img", 'href="b"', "javascript"))
    assert page.count("&lt;script&gt;") == 4
    assert page.count("<td>") == 2 * (len(run.results) - 1)  # one was not run
    assert not any(line.lstrip().startswith("::") for line in source.splitlines())
    assert "known failure: tracked upstream" in page
    assert "now passes" in page


def test_second_report_leaves_nothing_of_the_first_and_spares_other_files(folder):
    mine = [folder / "notes.txt", folder / "evidence/mine.txt", folder / "allure-results/a-result.json.bak"]
    for file in mine:
        file.write_text("mine")

    files.write(report(result("SPUR-1", "passed")), folder)

    assert all(file.exists() for file in mine)
    assert len(allure_results(folder)) == 1
    assert not any("SPUR-2" in f"{file}{file.read_text()}" for file in folder.rglob("*") if file.is_file())


def test_evidence_is_read_back_and_an_id_cannot_leave_the_folder(tmp_path):
    written = report(failure("../../SPUR-2"))

    files.write(written, tmp_path / "a/b")

    assert files.read(tmp_path / "a/b", with_evidence=True) == written
    assert all(file.is_relative_to(tmp_path / "a/b") for file in tmp_path.rglob("*.log"))


def test_stored_v1_report_still_opens(tmp_path, capsys):
    """Never edit the sample: vendors have published files like it."""
    assert cli.main(["report", str(FROZEN), "--output", str(tmp_path)]) == 0

    assert "nonconformant" in capsys.readouterr().out
    stored, rewritten = (yaml.safe_load(file.read_text()) for file in (FROZEN, tmp_path / "report.yaml"))
    assert all(rewritten[key] == stored[key] for key in ("implementation", "kubernetes", "verdict"))
    for old, new in zip(stored["results"], rewritten["results"], strict=True):
        assert old.items() <= new.items()
