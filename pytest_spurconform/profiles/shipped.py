"""What the shipped profiles have in common: where their files are, and a reference that lists its own mutants."""

import functools
import json
import sys
from dataclasses import replace
from typing import Any

from pytest_spurconform._base import processes
from pytest_spurconform._base.paths import MANIFESTS
from pytest_spurconform.target.profile import Mutant, Profile


def with_shipped_files(profile: Profile, *, presets: tuple[str, ...] = ()) -> Profile:
    return replace(
        profile,
        suites=f"pytest_spurconform.suites.{profile.name}",
        fixtures=f"pytest_spurconform.fixtures.{profile.name}",
        reference=MANIFESTS / "reference" / profile.name / "target.yaml",
        presets=[MANIFESTS / "presets" / f"{name}.yaml" for name in presets],
        mutants=functools.partial(_mutants_of, profile.name),
    )


def _mutants_of(profile: str) -> list[Mutant]:
    entries = [entry for entry in _listing() if entry["profile"] == profile]
    return [
        Mutant(entry["name"], entry["summary"], entry["caught_by"], entry["does_nothing"])
        for entry in entries
    ]


@functools.cache
def _listing() -> Any:
    """The harness never imports the reference, so it asks."""
    return json.loads(processes.run([sys.executable, "-m", "pytest_spurconform.reference", "mutants"]))
