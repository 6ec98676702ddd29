"""Pinning the set of requirements. These requirements need no cluster."""

from dataclasses import replace

import pytest

from pytest_spurconform import HarnessError, cli
from pytest_spurconform._base.options import Options
from pytest_spurconform.profiles import registry
from pytest_spurconform.run.config import RunConfig

CASES = """
from pytest_spurconform import requirement

@requirement("SCH-98", source="here")
def test_old():
    assert False

@requirement("SCH-99", source="here", edition={edition})
def test_new():
    pass
"""
FIRST = {"SPUR": 12, "NW": 26, "SUB": 9, "SCH": 7, "KQ": 6}


@pytest.fixture
def pinned(pytester):
    def write(edition):
        return str(pytester.makefile(".yaml", target=f"extends: reference\nedition: {edition}"))

    return write


def test_first_edition_never_changes():
    run = RunConfig(Options(edition=1))

    prefixes = [id.partition("-")[0] for id, one in run.catalogue.items() if run.is_selected(one)]

    assert {prefix: prefixes.count(prefix) for prefix in prefixes} == FIRST


def test_second_edition_has_the_first_21_of_the_profile_operator():
    run = RunConfig(Options(edition=2, profile=["operator"]))

    assert {id for id, one in run.catalogue.items() if run.is_selected(one)} == {
        f"OP-{n}" for n in range(1, 22)
    }


def test_option_wins_over_the_target_and_the_newest_is_the_default(pinned):
    assert RunConfig(Options()).edition == max(one.edition for one in registry.catalogue().values())
    assert RunConfig(Options(target=pinned(1))).edition == 1
    assert RunConfig(Options(target=pinned(1), edition=2)).edition == 2


def test_pinned_run_leaves_later_requirements_out_of_its_report(pytester, conform):
    pytester.makepyfile(test_cases=CASES.format(edition=2))

    old = conform("test_cases.py", "--spur-profile=scheduler", "--spur-edition=1")
    new = conform("test_cases.py", "--spur-profile=scheduler")

    old.assert_outcomes(failed=1, deselected=1)
    assert list(old.outcomes) == [*(f"SCH-{number}" for number in range(1, 8)), "SCH-98"]
    old.stdout.fnmatch_lines(["rerun: * --spur-edition=1 *", "by edition 1 of the requirements"])
    assert (old.report["edition"], new.report["edition"], new.outcomes["SCH-99"]) == (1, 3, "passed")


@pytest.mark.parametrize("edition", ["0", "4", "1.0", "latest", "true", "[1]"])
def test_bad_edition_in_a_target_is_refused_with_its_line(pinned, edition):
    with pytest.raises(
        HarnessError, match=r"target\.yaml.*2.*edition: .* is not an edition; this release has"
    ):
        RunConfig(Options(target=pinned(edition)))


def test_requirement_with_a_bad_edition_is_refused(pytester, conform):
    pytester.makepyfile(test_cases=CASES.format(edition='"2"'))

    run = conform("test_cases.py")

    assert run.ret == pytest.ExitCode.USAGE_ERROR
    assert "SCH-99: `edition` is a number from 1 to 3, not '2'" in run.text


def test_later_requirement_cannot_be_selected(pinned):
    with pytest.raises(
        HarnessError, match="SCH-8 came with edition 2, but the target's `edition` pins edition 1"
    ):
        RunConfig(Options(target=pinned(1), only=["sch-8"]))


@pytest.fixture
def scheduler_is_new(monkeypatch):
    catalogue = {
        id: replace(one, edition=2) if one.profile == "scheduler" else one
        for id, one in registry.catalogue().items()
    }
    monkeypatch.setattr(registry, "catalogue", lambda: catalogue)


@pytest.mark.parametrize("choice", [{"profile": ["spur", "scheduler"]}, {"target": "kube-scheduler"}])
def test_later_profile_is_refused_where_it_is_asked_for(scheduler_is_new, choice):
    with pytest.raises(HarnessError, match="profile scheduler came with edition 2, but --spur-edition pins"):
        RunConfig(Options(edition=1, **choice))


def test_later_profile_among_others_is_left_out_except_by_a_sweep(scheduler_is_new):
    run = RunConfig(Options(edition=1))

    assert "scheduler" not in run.profiles
    assert "scheduler: left out, since edition 1 has none of its requirements" in run.notices()
    assert "scheduler" in RunConfig(Options(edition=1, sweep=True)).profiles


def test_list_shows_the_edition(capsys):
    cli.main(["list"])

    lines = {line.split()[0]: line for line in capsys.readouterr().out.splitlines() if line}
    assert "edition 1" in lines["SCH-7"]
    assert "edition 2" in lines["SCH-8"]
    assert "edition 3" in lines["OP-22"]
