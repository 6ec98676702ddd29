"""What untouched upstream builds got from a shipped profile's requirements."""

from collections.abc import Sequence
from dataclasses import dataclass

import yaml

from pytest_spurconform._base.paths import MANIFESTS
from pytest_spurconform.target.profile import Profile


@dataclass(frozen=True)
class Build:
    """Each field holds ids."""

    passed: Sequence[str] = ()
    failed: Sequence[str] = ()
    blocked: Sequence[str] = ()


def of(profile: Profile) -> dict[str, Build]:
    """By commit or version. The file gives each requirement by its number."""
    file = MANIFESTS / "real-builds" / f"{profile.name}.yaml"
    # BaseLoader gives only text, so a commit that is all digits keeps its spelling.
    listed = yaml.load(file.read_bytes(), yaml.BaseLoader) if file.exists() else {}
    return {
        name: Build(**{key: [f"{profile.prefix}-{n}" for n in numbers] for key, numbers in outcomes.items()})
        for name, outcomes in listed.items()
    }
