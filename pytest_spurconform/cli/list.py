"""List the requirements and the mutants."""

import argparse
from collections.abc import Sequence

from pytest_spurconform import profiles
from pytest_spurconform.profiles import shipped as mutants
from pytest_spurconform.testing import requirement as requirements


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--markdown", action="store_true", help="print the catalogue of the manual")


def main(arguments: argparse.Namespace) -> int:
    print("\n".join(_markdown() if arguments.markdown else _plain()))
    return 0


def _plain() -> list[str]:
    return [
        "Requirements",
        *(f"  {one.id:<8} {one.level:<9}{one.title}" for one in requirements.catalogue().values()),
        "\nMutants",
        *(
            f"  {one.name:<30} {one.summary} ({', '.join(one.caught_by) or 'for the sweep alone'})"
            for one in mutants.catalogue().values()
        ),
    ]


def _markdown() -> list[str]:
    lines = [
        "# Catalogue",
        "",
        "Made by `spurconform list --markdown` from the tests, the profiles and the mutants.",
    ]
    for name, profile in profiles.known().items():
        seeded = [mutant for mutant in mutants.catalogue().values() if mutant.profile == name]
        rows = [
            (
                f"[{one.id}]({one.link})",
                f"extended (`{one.feature}`)" if one.feature else "core",
                one.title,
                ", ".join(f"`{mutant.name}`" for mutant in seeded if one.id in mutant.caught_by),
            )
            for one in requirements.catalogue().values()
            if one.profile == name
        ]
        timings = [
            (f"`{key}`", f"{timing.seconds:g} s", timing.meaning)
            for key, timing in profile.all_timings.items()
        ]
        lines += [
            "",
            f"## {name}",
            "",
            f"Components: {', '.join(f'`{part}`' for part in profile.components)}.",
        ]
        lines += _table(("Id", "Level", "Requirement", "Mutants that it catches"), rows)
        lines += _table(
            ("Feature", "Meaning"), [(f"`{key}`", text) for key, text in profile.features.items()]
        )
        lines += _table(
            ("Setting", "Default"), [(f"`{key}`", f"`{text}`") for key, text in profile.settings.items()]
        )
        lines += _table(("Timing", "Default", "Meaning"), timings)
        faults = [
            (f"`{one.name}`", one.summary + " For the sweep alone." * (not one.caught_by)) for one in seeded
        ]
        lines += _table(("Mutant", "Fault"), faults)
    return lines


def _table(head: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> list[str]:
    return ["", *(f"| {' | '.join(row)} |" for row in [head, ("---",) * len(head), *rows])] if rows else []
