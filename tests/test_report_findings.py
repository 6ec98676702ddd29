"""How a finding, a pass and advice read in each format, and what a merge keeps of them."""

import html as markup
import pkgutil
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from reports import HOSTILE, report, result

from pytest_spurconform import cli
from pytest_spurconform.report import facts, files, html, markdown, table, text
from pytest_spurconform.report.model import Finding, Moment
from pytest_spurconform.sweep import summary
from pytest_spurconform.sweep.model import read_report

STEP = 'the step "no child is left" fails: still there: ConfigMap hello'
FORMATS = ["terminal", "report.html", "junit.xml", "markdown", "index.html"]


def finding(**more):
    fields = {
        "name": "finding-1",
        "summary": f"When the samples are deleted, {STEP}.",
        "seen": "seen in 2 of 2 runs",
        "waited": "8 s (settle + recovery)",
        "symptoms": [{"text": STEP, "expected": "no child is left", "found": "still there: ConfigMap hello"}],
        "statuses": ["+0.1 s Greeting hello: Pending"],
        "log": ["ERROR no owner"],
        "usually": "list it under `retains`",
        "also": [f"When call {number} fails" for number in range(9)],
        "plan": "plans/none-1.yaml",
        "edit": "edits/none-1.yaml",
        "replay": "spurconform run '--spur-plan=my out/plans/none-1.yaml' --spur-only=SPUR-2",
    }
    return Finding(**fields | more)


def failed(*findings, **more):
    return result("SPUR-2", "failed", findings=list(findings), expected="it ends well", **more)


def shown(run, where):
    rendered = files.render(run)
    failures = [text.explain(one) for one in run.results if one.went_wrong]
    rendered["terminal"] = "\n".join([*failures, *(line for line, _ in text.summary(run))])
    rendered["markdown"] = markdown.render(table.matrix([run]))
    rendered["index.html"] = html.table_page(table.matrix([run]))
    return markup.unescape(rendered[where])


def test_terminal_says_a_note_once_but_what_each_requirement_tried():
    remarks = ["tried at 5 injection points", "allowed by the rule a-spare-revision"]
    run = report(*(result(id, "passed", remarks=remarks) for id in ("SPUR-1", "SPUR-2")))

    assert [shown(run, "terminal").count(remark) for remark in remarks] == [2, 1]


@pytest.mark.parametrize("where", FORMATS)
def test_finding_has_each_fact_once_and_comes_before_the_pass(where):
    run = report(result("SPUR-1", "passed", remarks=["samples: Greeting hello"]), failed(finding()))
    order = [
        "- expected: no child is left",
        "+ observed: still there: ConfigMap hello",
        "Greeting hello: Pending",
        "ERROR no owner",
        "8 s (settle + recovery)",
        "When call 4 fails",
        "and 4 more",
        "--spur-plan=",
        "knownFindings: {finding-1: YOUR REASON}",
        "samples: Greeting hello",
    ]

    output = shown(run, where)

    assert [output.count(words) for words in order] == [1] * len(order)
    assert sorted(order, key=output.index) == order
    assert output.count("still there") == 1 + (where == "junit.xml")  # whose message is the summary
    assert "When call 5" not in output


@pytest.mark.parametrize("where", FORMATS)
def test_known_finding_is_accepted_and_not_offered_again(where):
    output = shown(report(failed(finding(known="in the backlog"), known_failure="in the backlog")), where)

    assert "accepted" in output
    assert "YOUR REASON" not in output


@pytest.mark.parametrize("where", FORMATS)
def test_advice_has_its_evidence_and_says_that_it_was_hasty(where):
    tried = {"unclaimed_feature": "heals", "tried": {"outcome": "failed"}, "level": "extended"}
    run = report(
        result("SPUR-1", "passed"), result("SPUR-2", "not-applicable", findings=[finding()], **tried)
    )

    output = shown(run, where)

    assert "not waited for at length" in output
    assert "+ observed: still there" in output
    assert "YOUR REASON" not in output
    assert "nonconformant" not in output.rpartition("</style>")[2]


@pytest.mark.parametrize(
    ("link", "label"),
    [
        ("https://github.com/a/b/issues/5", "example"),
        ("https://kubernetes.io/docs/concepts/", "docs"),
        ("https://github.com/a/b/blob/main/x.rs", "source"),
    ],
)
def test_link_says_what_it_leads_to(link, label):
    assert link in dict(facts.of(failed(link=link)))[label]


def test_backticks_become_code():
    run = report(failed(finding()))

    assert "<code>retains</code>" in html.report_page(run)
    assert "<code>retains</code>" in MarkdownIt().render(shown(run, "markdown"))


@given(st.lists(st.sampled_from(["`", "```", "\n", "\\", "|", " ", "<b>", "[a](b)", HOSTILE])).map("".join))
def test_text_of_a_build_stays_text(words):
    symptoms = [{"text": words, "expected": words, "found": words}] * 2
    run = report(failed(finding(summary=words, symptoms=symptoms, log=[words], usually=words)))
    source = markdown.render(table.matrix([run]))

    for page in (MarkdownIt().enable("table").render(source), html.report_page(run).partition("<table")[0]):
        assert not any(tag in page for tag in ("<script", "<img", 'href="b"'))
        assert "<b>" not in page.rpartition("</header>")[2]
    assert not any(line.lstrip().startswith("::") for line in source.splitlines())


def test_console_has_no_line_for_a_profile_of_which_nothing_was_selected():
    run = report(result("SPUR-1", "passed"), result("SCH-1", "not-applicable", reason="borrowed"))

    output = "\n".join(line for line, _ in text.summary(run, ["SPUR-1"]))

    assert "spur: conformant" in output
    assert "scheduler" not in output
    assert "SCH-1" not in output


def test_timeline_tells_the_start_of_a_wait_from_its_end():
    moments = [Moment(seconds=1, lane="test", kind=kind, text="gone") for kind in ("step", "met", "unmet")]

    words = [line.split(maxsplit=2)[2] for line in text.moments(moments).splitlines()]

    assert words == ["expecting: gone", "met: gone", "gave up on: gone"]


def test_merge_copies_what_a_replay_needs_and_no_later_one_removes_a_plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved = {
        "plans/none-1.yaml": b"a",
        "edits/none-1.yaml": b"b",
        "recordings/SPUR-2.json.gz": b"\x1f\x8b\xff",
    }
    files.write(report(failed(finding(), recording="recordings/SPUR-2.json.gz")), Path("in"))
    files.write(report(result("SPUR-2", "passed")), Path("later"))
    for name, content in saved.items():
        Path("in", name).parent.mkdir()
        Path("in", name).write_bytes(content)

    assert cli.main(["report", "in", "-o", "out"]) == 0

    assert {name: Path("out", name).read_bytes() for name in saved} == saved
    replay = files.read(Path("out")).results[0].findings[0].replay
    assert shlex.split(replay)[2:] == ["--spur-plan=out/plans/none-1.yaml", "--spur-only=SPUR-2"]
    assert cli.main(["report", "later", "-o", "out"]) == 0
    assert [Path("out", name).exists() for name in saved] == [True, True, False]


def test_merged_sweep_keeps_its_plans_and_shows_what_it_ignored(tmp_path):
    stored = Path(__file__).parent / "release-0.1.0" / "sweep"
    sweep = read_report(stored / "sweep.yaml")
    sweep.ignored_fields = ["Pod.status"]
    sweep.findings[0].seen = "seen in 2 of 3 runs"

    summary.write_merged(sweep, tmp_path, [stored])
    page = (tmp_path / "sweep.html").read_text()
    summary.clear(tmp_path)

    assert "ignoredFields: Pod.status" in page
    assert "in 2 of 3 runs" in page
    assert (tmp_path / sweep.findings[0].plan).exists()


@pytest.mark.parametrize("command", [module.name for module in pkgutil.iter_modules(cli.__path__)])
def test_help_has_an_example_of_options_that_it_lists(command, capsys):
    with pytest.raises(SystemExit):
        cli.main([command, "--help"])

    _, _, rest = capsys.readouterr().out.partition(f"Example: spurconform {command}")
    example, _, listed = rest.partition("\n")
    assert "--help" in listed
    assert [word for word in example.split() if word.startswith("--") and word not in listed] == []


@pytest.mark.parametrize(("outcome", "is_named"), [("passed", True), ("error", False), ("skipped", False)])
def test_accepted_finding_that_a_whole_run_did_not_meet_is_named(outcome, is_named):
    run = report(failed(finding(known="#1"), profile="operator"), result("OP-2", outcome, profile="operator"))
    run.profiles[0].allowances = {"knownFindings": ["finding-1", "finding-2", "some words"]}

    assert ("No failure was finding-2. " in shown(run, "terminal")) == is_named
