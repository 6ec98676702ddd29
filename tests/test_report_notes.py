"""What stands beside a verdict in every format: root causes, changed timings, the edition, and what is unclaimed."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reports import failure, report, result

from pytest_spurconform.report import files, html, markdown, merge, model, prerequisites, table, text
from pytest_spurconform.sweep import summary
from pytest_spurconform.sweep.model import read_report

FORMATS = ["terminal", "report.html", "junit.xml", "allure", "markdown", "index.html"]


def shown(run, where):
    rendered = files.render(run)
    rendered["terminal"] = "\n".join(line for line, _ in text.summary(run))
    rendered["allure"] = "".join(rendered[name] for name in rendered if name.endswith("-result.json"))
    rendered["markdown"] = markdown.render(table.matrix([run]))
    rendered["index.html"] = html.table_page(table.matrix([run]))
    return rendered[where]


def blocked(id, by):
    return failure(id, blocked_by=by).model_copy(update={"link": "https://example.com/its-own-bug"})


@pytest.mark.parametrize("where", FORMATS)
def test_blocked_requirement_names_its_prerequisite_and_not_its_own_bug(where):
    output = shown(report(blocked("SPUR-1", "SPUR-2"), failure("SPUR-2")), where)

    assert "blocked by SPUR-2" in output
    assert "its-own-bug" not in output


@pytest.mark.parametrize("where", ["terminal", "report.html", "junit.xml"])
def test_root_cause_comes_before_what_it_blocks(where):
    output = shown(report(blocked("SPUR-1", "SPUR-2"), blocked("SPUR-2", "SPUR-3"), failure("SPUR-3")), where)

    assert output.index("SPUR-3") < output.index("SPUR-1")


def test_markdown_has_one_finding_for_a_root_cause_and_all_that_it_blocks():
    output = shown(
        report(blocked("SPUR-1", "SPUR-2"), blocked("SPUR-2", "SPUR-3"), failure("SPUR-3")), "markdown"
    )

    assert output.count("###") == 1
    assert "**blocks:** SPUR-1, SPUR-2" in output


def test_known_failure_covers_what_it_blocks_until_a_shard_shows_that_it_passes():
    listed = result("SPUR-2", "skipped", known_failure="tracked")
    shard = report(*prerequisites.settled([blocked("SPUR-1", "SPUR-2"), listed]))
    other = report(result("SPUR-1", "skipped"), result("SPUR-2", "passed", known_failure="tracked"))

    [whole] = merge.runs({"a": shard, "b": other})

    assert shard.results[0].is_known_failure
    assert "<failure" not in shown(shard, "junit.xml")
    assert (whole.results[0].blocked_by, whole.results[0].is_known_failure) == (None, False)


def test_real_failure_wins_over_a_blocked_one():
    cases = [blocked("SPUR-1", "SPUR-2"), failure("SPUR-1")]

    assert not model.combine(*cases).is_blocked
    assert not model.combine(*reversed(cases)).is_blocked


@given(st.lists(st.none() | st.integers(0, 5), min_size=1, max_size=5))
def test_any_web_of_prerequisites_shows_each_requirement_once(links):
    results = [blocked(f"SPUR-{at}", None if to is None else f"SPUR-{to}") for at, to in enumerate(links)]

    ordered = prerequisites.causes_first(prerequisites.settled(results))

    assert sorted(one.id for one in ordered) == [one.id for one in results]
    assert "nonconformant" in shown(report(*results), "markdown")


@pytest.mark.parametrize("where", FORMATS)
def test_changed_timings_stand_beside_the_verdict(where):
    plain = report(result("SPUR-1", "passed"))
    changed = report(result("SPUR-1", "passed"), timing_scale=2.5)
    changed.profiles[0].timing_overrides = {"late-label": 0.001}

    assert "timing scale 2.5; spur timings set: late-label=0.001s" in shown(changed, where)
    assert "timing scale" not in shown(plain, where)


@pytest.mark.parametrize("where", FORMATS)
def test_what_any_shard_excused_stands_beside_the_verdict(where):
    shards = {name: report(result("SPUR-1", "passed")) for name in "ab"}
    shards["a"].profiles[0].allowances = {"ignoredFields": ["Pod.status"]}
    shards["b"].profiles[0].allowances = {"omit": ["Job/migrate"]}

    [whole] = merge.runs(shards)

    assert "spur ignoredFields: Pod.status; spur omit: Job/migrate" in shown(whole, where)


@pytest.mark.parametrize("where", FORMATS)
def test_edition_is_named(where):
    output = shown(report(result("SPUR-1", "passed"), edition=7), where)

    assert ('name="edition" value="7"' if where == "junit.xml" else "edition 7") in output


def unclaimed(id, **more):
    link = "https://github.com/a/b/issues/5"
    return result(id, "not-applicable", level="extended", link=link, unclaimed_feature="heals", **more)


@pytest.mark.parametrize("where", [where for where in FORMATS if where != "allure"])  # it has no verdict
def test_unclaimed_feature_that_does_not_hold_is_advice(where):
    tried = unclaimed("SPUR-3", tried={"outcome": "failed", "detail": "it never healed"})

    output = shown(report(result("SPUR-1", "passed"), unclaimed("SPUR-2"), tried), where)

    assert "heals is not claimed, and did not hold (SPUR-2 not run, SPUR-3 failed)." in output
    assert "it never healed" in output


@pytest.mark.parametrize(
    ("outcomes", "advice"),
    [
        (["passed", "not-applicable"], "You can claim heals"),
        (["passed", None], "gave no answer"),
        (["passed", "error"], "gave no answer"),
        (["not-applicable"], "gave no answer"),
        ([None, None], "Not claimed, so not judged: heals (SPUR-0, SPUR-1)."),
    ],
)
def test_feature_can_be_claimed_only_if_all_of_it_was_tried_and_held(outcomes, advice):
    results = [unclaimed(f"SPUR-{at}", tried=one and {"outcome": one}) for at, one in enumerate(outcomes)]

    assert advice in shown(report(*results), "terminal")


def test_what_one_shard_tried_survives_the_merge():
    shards = [report(unclaimed("SPUR-2")), report(unclaimed("SPUR-2", tried={"outcome": "passed"}))]

    for order in (shards, shards[::-1]):
        (run,) = merge.runs(dict(zip("ab", order, strict=True)))
        assert run.results[0].tried.outcome == "passed"


def test_sweep_shows_changed_timings(tmp_path):
    sweep = read_report(Path(__file__).parent / "release-0.1.0" / "sweep" / "sweep.yaml")
    sweep.timing_overrides = {"scheduler": {"recovery": 2}}

    summary.write(sweep, tmp_path)

    assert "recovery=2s" in (tmp_path / "sweep.html").read_text()
    assert "recovery=2s" in list(summary.lines(read_report(tmp_path / "sweep.yaml")))[-1]
