"""A commented target file that extends a preset."""

import json
from collections.abc import Iterator
from typing import Any

from pytest_spurconform._base.errors import unknown
from pytest_spurconform.profiles import registry
from pytest_spurconform.target.profile import Profile

BARE = """\
extends: reference  # the correct builds that come with the suite, to see a run
# For an operator of your own, delete this file and run this in its project:
#   spurconform init --from .
# For a build of a project that has a profile:
#   spurconform init --preset NAME
"""


def lines(name: str, given: dict[str, str]) -> Iterator[str]:
    loader = registry.target_loader()
    if name not in loader.presets:
        raise unknown("preset", name, loader.presets)
    preset = loader.read(name)
    declared = preset.get("variables", {})
    for variable in given:
        if variable not in declared:
            raise unknown("variable of this preset", variable, declared)
    return _lines(name, preset, given)


def _lines(name: str, preset: dict[str, Any], given: dict[str, str]) -> Iterator[str]:
    yield f"extends: {name}  # what follows is laid over this preset; paths are relative to this file"
    yield "implementation:  # as the report shows it; a part with no `command` or `image` of yours earns no credit"
    yield from (f"  {key}: {json.dumps(value)}" for key, value in preset["implementation"].items())
    variables = preset.get("variables", {}) | given
    if variables:
        yield "variables:  # --spur-var NAME=VALUE overrides these"
        for key, value in variables.items():
            yield (
                f"  {key}:  # this one must be filled in"
                if value is None
                else f"  {key}: {json.dumps(value)}"
            )
    yield "profiles:"
    for profile_name, spec in preset["profiles"].items():
        yield from _profile_lines(registry.get(profile_name), spec)
    yield "# timingScale: 2  # stretches deadlines and windows, for a slow machine"
    yield "# knownFailures:  # these keep CI green; the report still says nonconformant"
    yield f"#   {registry.get(next(iter(preset['profiles']))).prefix}-2: why, and where it is tracked"


def _profile_lines(profile: Profile, spec: dict[str, Any]) -> Iterator[str]:
    yield f"  {profile.name}:"
    yield "    components:"
    for name, component in spec["components"].items():
        yield f"      {name}:"
        yield f"        # command: {json.dumps(component.get('command', ['./my-build']))}  # on the local cluster"
        yield "        # image: registry.example/my-build:1.0  # on kind or an existing cluster"
        yield "        # manifests: [deploy/]  # your own files or kustomization, in place of the preset's"
        yield "        # chart: charts/my-build  # or a Helm chart, with `manifests: []`"
        yield "        # omit: [NetworkPolicy]  # objects not to install, as Kind or Kind/name"
        yield "        # extraArgs: [--verbose]"
        yield "        # env: {LOG_LEVEL: debug}"
    if profile.features:
        yield f"    features:  # what the build claims; the preset claims {', '.join(spec.get('features', [])) or 'none'}"
        yield from (f"      # - {feature}  # {meaning}" for feature, meaning in profile.features.items())
    yield "    timings:"
    for key, timing in profile.all_timings.items():
        yield f"      # {key}: {spec.get('timings', {}).get(key, f'{timing.seconds:g}s')}  # {timing.meaning}"
