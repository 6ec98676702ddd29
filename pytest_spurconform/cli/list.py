"""List the requirements and the mutants."""

import argparse
from collections.abc import Mapping, Sequence

from pytest_spurconform._base.timings import Timing
from pytest_spurconform.profiles import registry
from pytest_spurconform.target.profile import COMMON_TIMINGS, Profile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--markdown", action="store_true", help="print the catalogue of the manual")


def main(arguments: argparse.Namespace) -> int:
    print("\n".join(_markdown() if arguments.markdown else _plain()))
    return 0


def _plain() -> list[str]:
    lines = ["Requirements"]
    lines += [f"  {one.id:<8} {one.level:<9}{one.title}" for one in registry.catalogue().values()]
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
    ]
    lines += ["", "Every profile has these [timings](targets.md#timings):", *_timings(COMMON_TIMINGS)]
    for profile in registry.profiles().values():
        lines += _section(profile)
    return lines


def _section(profile: Profile) -> list[str]:
    mutants = profile.all_mutants()
    requirements = []
    for one in registry.catalogue().values():
        if one.profile == profile.name:
            level = f"extended (`{one.feature}`)" if one.feature else "core"
            caught = [f"`{mutant.name}`" for mutant in mutants if one.id in mutant.caught_by]
            requirements.append((f"[{one.id}]({one.link})", level, one.title, ", ".join(caught)))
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
        *_table(("Id", "Level", "Requirement", "Mutants that it catches"), requirements),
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
