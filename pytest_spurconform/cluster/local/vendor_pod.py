"""Fits what else is in a component's pod to a machine that has none of its images, or refuses it by name."""

import copy
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.kube.client import Json, containers_of

PROBES = ("startupProbe", "readinessProbe", "livenessProbe")
OWN_IMAGES = "spurconform.local/"
_VOLUMES = {"emptyDir", "configMap", "secret", "projected", "downwardAPI"}
_VOLUMES |= {"hostPath", "persistentVolumeClaim", "ephemeral"}
_HOST_FOLDERS = ("", "Directory", "DirectoryOrCreate")
_SLEEP = re.compile(r"((\S*/)?(ba)?sh -c )?(\S*/)?sleep (?P<seconds>\d+)s?;?")
_MEND = "remove it with a chart value or a kustomize patch, or use --spur-cluster kind"


def refuse_unsupported(spec: Json) -> None:
    fields = sorted(set(_unsupported_fields(spec)))
    if fields:
        raise HarnessError(_refusal(fields))


def fit(spec: Json, component: Json, image: str, program: Sequence[str]) -> None:
    """Has `program`, which `image` names, stand in wherever the pod runs the component's entry point."""
    problems = list(_fit(spec, component, image, program))
    if problems:
        raise HarnessError("\n".join(problems))


def obstacles(spec: Json, component: Json, command: Sequence[str]) -> list[str]:
    """What `fit` would refuse, each with its mend."""
    spec, component = copy.deepcopy((spec, component))
    return list(_fit(spec, component, OWN_IMAGES, command))


def _fit(spec: Json, component: Json, image: str, program: Sequence[str]) -> Iterator[str]:
    fields = set(_unsupported_fields(spec))
    shipped = _entry_point(component)
    for container in containers_of(spec):
        if _entry_point(container) == shipped:
            fields.update(_fit_commands(container, program))
            container["image"] = image
            container["args"] = [*container.pop("command", [])[1:], *container.get("args", [])]
        elif not container.get("image", "").startswith(OWN_IMAGES):
            yield _no_program(
                container["name"], component["name"], is_init=container not in spec["containers"]
            )
    if fields:
        yield _refusal(sorted(fields))


def _no_program(name: str, tested: str, *, is_init: bool) -> str:
    cause = f"`local` has no program for its container {name}"
    mend = f"add it to `omit`, as in `omit: [Container/{name}]`, or use --spur-cluster kind"
    if is_init:
        return f"{cause}; {mend}"
    return f"{cause}. If `command` is the program of {name}, not of {tested}, write `container: {name}`; else {mend}"


def _refusal(fields: Sequence[str]) -> str:
    return f"the local cluster cannot run a pod with {', '.join(fields)}; {_MEND}"


def _entry_point(container: Json) -> tuple[str | None, list[str]]:
    return container.get("image"), container.get("command", [])[:1]


def _unsupported_fields(spec: Json) -> Iterator[str]:
    yield from (field for field in ("hostAliases", "resourceClaims") if spec.get(field))
    for volume in spec.get("volumes", []):
        yield from (f"volumes.{field}" for field in volume.keys() - _VOLUMES - {"name"})
        host_type = volume.get("hostPath", {}).get("type", "")
        if host_type not in _HOST_FOLDERS:
            yield f"volumes.hostPath of type {host_type}"
    if any(container.get("volumeDevices") for container in containers_of(spec)):
        yield "volumeDevices"


def _fit_commands(container: Json, program: Sequence[str]) -> Iterator[str]:
    """Points the commands of probes and hooks at this machine's programs, and yields those that cannot be."""
    own_names = {Path(word).name for word in [*program[:1], *container.get("command", [])[:1]]}
    mounted = tuple(f"{mount['mountPath'].rstrip('/')}/" for mount in container.get("volumeMounts", []))
    hooks = container.get("lifecycle", {})
    actions = {name: container[name] for name in PROBES if name in container}
    actions |= {name: hooks[name] for name in ("postStart", "preStop") if name in hooks}
    for name, action in actions.items():
        command = action.get("exec", {}).get("command")
        if not command:
            continue
        sleep = _SLEEP.fullmatch(" ".join(command).strip())
        found = shutil.which(command[0]) or shutil.which(Path(command[0]).name)
        is_interpreter = len(program) > 1 and found  # `sh` in a probe is not the target's `sh script`
        if name in hooks and sleep:
            hooks[name] = {"sleep": {"seconds": int(sleep["seconds"])}}
        elif Path(command[0]).name in own_names and not is_interpreter:
            command[:1] = program
        elif name in hooks:  # it is written to change a container, and here it would change the host
            yield f"a {name} hook that runs {command[0]}"
        elif not command[0].startswith(mounted):
            if found:
                command[0] = found
            else:
                yield f"a {name} that runs {command[0]} (unless you put {Path(command[0]).name} on PATH)"
