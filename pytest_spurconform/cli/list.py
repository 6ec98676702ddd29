"""List the requirements and the mutants.

Example: spurconform list
"""

import argparse
from collections.abc import Mapping, Sequence

from pytest_spurconform._base.timings import Timing
from pytest_spurconform.profiles import real_builds, registry
from pytest_spurconform.target.profile import COMMON_TIMINGS, Profile

_REQUIREMENT_COLUMNS = (
    "Id",
    "Edition",
    "Level",
    "Requirement",
    "Passed on",
    "Failed on",
    "Mutants that it catches",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--markdown", action="store_true", help="print the catalogue of the manual")


def main(arguments: argparse.Namespace) -> int:
    print("\n".join(_markdown() if arguments.markdown else _plain()))
    return 0


def _plain() -> list[str]:
    lines = ["Requirements"]
    for one in registry.catalogue().values():
        lines.append(f"  {one.id:<8} {one.level:<9}edition {one.edition}  {one.title}")
    lines.append("\nMutants")
    for _, mutant in registry.mutants().values():
        caught_by = "every requirement" if mutant.does_nothing else ", ".join(mutant.caught_by)
        caught_by = caught_by or "for the sweep alone"
        lines.append(f"  {mutant.name:<30} {mutant.summary} ({caught_by})")
    return lines


def _markdown() -> list[str]:
    lines = [
        "# Catalogue",
        "",
        "Made by `spurconform list --markdown` from the tests, the profiles and the mutants.",
        "",
        "**Edition** is the first [edition](running.md#editions) that holds a requirement. **Passed on** and",
        "**Failed on** name untouched [upstream builds](real-builds.md), and a dash means that there is none yet. A",
        "build that was blocked at a prerequisite is in neither.",
    ]
    lines += ["", "Every profile has these [timings](targets.md#timings):", *_timings(COMMON_TIMINGS)]
    for profile in registry.profiles().values():
        lines += _section(profile)
    return lines


def _section(profile: Profile) -> list[str]:
    mutants = profile.all_mutants()
    builds = real_builds.of(profile)
    requirements = []
    for one in registry.catalogue().values():
        if one.profile == profile.name:
            level = f"extended (`{one.feature}`)" if one.feature else "core"
            caught = [f"`{mutant.name}`" for mutant in mutants if one.id in mutant.caught_by]
            passed = [f"`{name}`" for name, build in builds.items() if one.id in build.passed]
            failed = [f"`{name}`" for name, build in builds.items() if one.id in build.failed]
            lists = (", ".join(names) or "-" for names in (passed, failed, caught))
            requirements.append((f"[{one.id}]({one.link})", str(one.edition), level, one.title, *lists))
    faults = [
        (
            f"`{one.name}`",
            one.summary + ("" if one.caught_by or one.does_nothing else " For the sweep alone."),
        )
        for one in mutants
    ]
    return [
        "",
        f"## {profile.name}",
        "",
        f"Components: {', '.join(f'`{part}`' for part in profile.components) or 'any'}.",
        *_table(_REQUIREMENT_COLUMNS, requirements),
        *_table(("Feature", "Meaning"), [(f"`{name}`", text) for name, text in profile.features.items()]),
        *_table(
            ("Setting", "Default"), [(f"`{name}`", f"`{text}`") for name, text in profile.settings.items()]
        ),
        *_timings(profile.timings),
        *_table(("Mutant", "Fault"), faults),
    ]


def _timings(timings: Mapping[str, Timing]) -> list[str]:
    rows = [
        (f"`{name}`", one.kind, f"{one.seconds:g} s", f"{one.least:g} s" if one.least else "", one.meaning)
        for name, one in timings.items()
    ]
    return _table(("Timing", "Kind", "Default", "Floor", "Meaning"), rows)


def _table(head: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> list[str]:
    return ["", *(f"| {' | '.join(row)} |" for row in [head, ("---",) * len(head), *rows])] if rows else []
