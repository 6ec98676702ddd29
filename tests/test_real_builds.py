"""The catalogue's record of untouched builds says what the tables of docs/real-builds.md do."""

import re

import pytest

from pytest_spurconform import cli
from pytest_spurconform._base.paths import ROOT
from pytest_spurconform.profiles import real_builds, registry

PAGE = (ROOT / "docs/real-builds.md").read_text()
BUILD = r"\b(?:[0-9a-f]{7,40}|v\d+\.\d+\.\d+)\b"


def ids_in(cell):
    """Of a cell such as "NW-1 to 4, 22; NW-26 if claimed". What is in backticks or parentheses is a remark."""
    prefix = None
    for named, first, last in re.findall(
        r"(?:([A-Z]+)-)?(\d+)(?: to (\d+))?", re.sub(r"`.*?`|\(.*?\)", "", cell)
    ):
        prefix = named or prefix
        yield from (f"{prefix}-{number}" for number in range(int(first), int(last or first) + 1))


def documented():
    """(build, id, outcome) for each row that is of upstream's code alone."""
    for table in re.findall(r"(?m)^\| Build \| Passed \| Failed \|.*\n.*\n((?:\|.*\n)+)", PAGE):
        for row in table.splitlines():
            what, passed, failed = row.split("|")[1:4]
            if not re.search(r"\*\*changed\*\*|the reference", what):
                for build in re.findall(BUILD, what):
                    yield from ((build, id, "passed") for id in ids_in(passed))
                    yield from ((build, id, "failed") for id in ids_in(failed))


def recorded(profile):
    for name, build in real_builds.of(profile).items():
        yield from ((name, id, "passed") for id in build.passed)
        yield from ((name, id, "failed") for id in [*build.failed, *build.blocked])


@pytest.mark.parametrize("profile", registry.profiles().values(), ids=lambda profile: profile.name)
def test_data_file_and_page_agree(profile):
    on_page = {fact for fact in documented() if registry.owner_of(fact[1]) == profile.name}

    assert set(recorded(profile)) == on_page, f"mend manifests/real-builds/{profile.name}.yaml, or the page"
    assert {id for _, id, _ in on_page} <= registry.catalogue().keys()


def test_catalogue_credits_a_blocked_build_with_nothing(capsys):
    cli.main(["list", "--markdown"])

    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines() if line.startswith("| [")]
    seen = {re.search(r"\[(.*?)]", row[0])[1]: row[4:6] for row in rows}
    assert ["4bbddce73e" in cell for cell in seen["KQ-1"]] == [False, True]
    assert ["f1e132bdaa" in cell for cell in seen["KQ-1"]] == [True, False]
    assert not any("4bbddce73e" in cell for cell in seen["KQ-7"])
