"""A stored report is whole or refused, and only our own files are ever removed."""

import errno
import json
import shutil
from pathlib import Path

import pytest
from reports import failure, report, result

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.report import files
from pytest_spurconform.report.model import Evidence
from pytest_spurconform.sweep import model, summary

OLD_REPORT = Path(__file__).parent / "release-0.1.0" / "report.yaml"
OLD_SWEEP = Path(__file__).parent / "release-0.1.0" / "sweep" / "sweep.yaml"


def everything_in(folder):
    return {str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file()}


def opened_prefixes(whole, read, file):
    opened = []
    for length in range(len(whole) + 1):
        file.write_bytes(whole[:length])
        try:
            read(file)
        except HarnessError:
            continue
        opened.append(whole[:length].rstrip())
    return set(opened)


def test_report_cut_at_any_byte_is_refused(tmp_path):
    files.write(report(result("SPUR-1", "passed", title="é"), result("SPUR-2", "passed")), tmp_path)
    whole = (tmp_path / "report.yaml").read_bytes()

    assert opened_prefixes(whole, files.read, tmp_path / "cut.yaml") == {whole.rstrip()}


def test_sweep_report_cut_at_any_byte_is_refused(tmp_path):
    summary.write(model.read_report(OLD_SWEEP), tmp_path)
    whole = (tmp_path / "sweep.yaml").read_bytes()

    assert opened_prefixes(whole, model.read_report, tmp_path / "cut.yaml") == {whole.rstrip()}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text.partition("- id: SPUR-2")[0], "calls spur nonconformant"),
        (lambda text: text.replace("\nverdict: non", "\nverdict: "), "its verdict is conformant"),
        (
            lambda text: text.replace("profiles:", "profiles:\n- {name: kueue, verdict: conformant}"),
            "no results",
        ),
        (lambda text: text.replace("profile: spur", "profile: other", 1), "does not list"),
        (lambda text: text.replace("SPUR-3", "SPUR-2"), "lists SPUR-2 2 times"),
    ],
)
def test_report_of_the_first_release_must_agree_with_itself(tmp_path, edit, message):
    (tmp_path / "report.yaml").write_text(edit(OLD_REPORT.read_text()))

    with pytest.raises(HarnessError, match=message):
        files.read(tmp_path)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text.partition("  timeline:")[0], "isReplay is missing"),
        (
            lambda text: text.partition("findings:")[0] + "findings: []\nisReplay: false",
            "its findings are not",
        ),
        (lambda text: text.replace("passed: 14", "passed: 15"), "do not add up"),
    ],
)
def test_sweep_report_of_the_first_release_must_agree_with_itself(tmp_path, edit, message):
    (tmp_path / "sweep.yaml").write_text(edit(OLD_SWEEP.read_text()))

    with pytest.raises(HarnessError, match=message):
        model.read_report(tmp_path / "sweep.yaml")


def test_disk_that_fills_at_any_file_leaves_nothing(tmp_path, monkeypatch):
    run = report(failure("SPUR-1"))
    write_bytes = Path.write_bytes
    for room in range(len(files.render(run)) + 1):
        files.write(report(result("SPUR-1", "passed")), tmp_path)
        answers = iter([True] * room)

        def write_until_full(file, content, answers=answers, **options):
            assert not (tmp_path / "report.yaml").exists()
            if next(answers, False):
                return write_bytes(file, content, **options)
            write_bytes(file, content[:20], **options)
            raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch:
            patch.setattr(Path, "write_bytes", write_until_full)
            with pytest.raises(HarnessError, match="No space left"):
                files.write(run, tmp_path)

        assert not everything_in(tmp_path)


MINE = {
    "evidence/incident/timeline.txt",
    "evidence/SPUR-2/mine.log",
    "evidence/gap-665665d8/mine.log",
    "allure-results/spurconform-notes.txt",
    "plans/mine.yaml",
    "runs/mine/report.yaml",
}


def test_clearing_removes_all_of_ours_and_none_of_the_users(tmp_path):
    run = report(failure("SPUR-2"))
    sweep = model.read_report(OLD_SWEEP)
    sweep.evidence["gap-665665d8"] = Evidence(logs={"scheduler": "a log"})
    for name in MINE:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("mine")
    files.write(run, tmp_path)
    summary.write(sweep, tmp_path)
    assert {"evidence/SPUR-2/operator.log", "evidence/gap-665665d8/scheduler.log"} < everything_in(tmp_path)

    files.clear(tmp_path)
    summary.clear(tmp_path)

    assert everything_in(tmp_path) == MINE


def test_with_no_index_only_the_verdict_is_cleared(tmp_path):
    shutil.copy(OLD_REPORT, tmp_path / "report.yaml")
    for name in ("junit.xml", "report.html"):
        (tmp_path / name).write_text("theirs")

    files.clear(tmp_path)

    assert everything_in(tmp_path) == {"junit.xml", "report.html"}


def test_index_cannot_name_a_file_outside_its_folder(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "mine").write_text("mine")
    (tmp_path / "out/.spurconform-report.json").write_text(json.dumps(["../mine", str(tmp_path / "mine")]))

    files.clear(tmp_path / "out")

    assert everything_in(tmp_path) == {"mine"}
