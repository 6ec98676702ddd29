"""Write a commented target.yaml to start from, and its JSON Schema for editors."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pytest_spurconform._base import options
from pytest_spurconform._base.errors import HarnessError, unknown
from pytest_spurconform.profiles import registry
from pytest_spurconform.target import schema
from pytest_spurconform.target.profile import Profile

SCHEMA_FILE = "target.schema.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--preset", default="reference", help=f"one of {', '.join(registry.target_loader().presets)}"
    )
    parser.add_argument("file", nargs="?", type=Path, default=Path("target.yaml"))
    options.declare(parser.add_argument, "var")


def main(arguments: argparse.Namespace) -> int:
    if arguments.preset not in registry.target_loader().presets:
        raise unknown("preset", arguments.preset, registry.target_loader().presets)
    preset = registry.target_loader().read(arguments.preset)
    given = dict(arguments.spur_var or [])
    declared = preset.get("variables", {})
    for name in given:
        if name not in declared:
            raise unknown("variable of this preset", name, declared)
    text = "".join(f"{line}\n" for line in _lines(arguments.preset, preset, given))
    try:
        with arguments.file.open("x", encoding="utf-8") as file:
            file.write(text)
        arguments.file.with_name(SCHEMA_FILE).write_text(json.dumps(schema.for_editors(), indent=2) + "\n")
    except OSError as error:
        raise HarnessError(f"cannot write {error.filename}: {error.strerror}; name another file") from error
    print(f"Wrote {arguments.file}. Edit it, then:")
    for command in ("doctor", "run"):
        print(f"  spurconform {command} --spur-target {arguments.file}")
    return 0


def _lines(name: str, preset: dict[str, Any], given: dict[str, str]) -> Iterator[str]:
    yield f"# yaml-language-server: $schema={SCHEMA_FILE}"
    yield "apiVersion: spurconform/v1"
    yield "kind: Target"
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
