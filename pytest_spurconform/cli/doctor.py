"""Check the machine and the target, and say how to mend each problem."""

import argparse
import functools
import shutil
import tempfile
from collections.abc import Callable, Iterator

from pytest_spurconform._base import conda, options, tools
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.paths import cache_dir
from pytest_spurconform.cluster import existing, provide
from pytest_spurconform.cluster.kind import cluster as kind
from pytest_spurconform.cluster.kind import engine, images
from pytest_spurconform.cluster.local import control_plane
from pytest_spurconform.cluster.local.runtime import command_of
from pytest_spurconform.cluster.loopback import Subnet
from pytest_spurconform.deploy import manifests
from pytest_spurconform.run.config import RunConfig
from pytest_spurconform.target.schema import ComponentSpec

Check = tuple[str, Callable[[], object]]
_NEEDED_BYTES = 2 * 10**9
_LATER = "not here yet; the first run fetches it, and so does --fetch"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fetch", action="store_true", help="download and build all that a run needs, for offline use"
    )
    options.declare(parser.add_argument)


def main(arguments: argparse.Namespace) -> int:
    problems = 0
    for name, check in _checks(options.Options.parsed(arguments), fetch=arguments.fetch):
        try:
            print(f"ok       {name}: {check()}")
        except HarnessError as error:
            problems += 1
            print(f"PROBLEM  {name}: {error}")
    print(f"{problems} to mend" if problems else "ready")
    return 1 if problems else 0


def _checks(given: options.Options, *, fetch: bool) -> Iterator[Check]:
    cluster = provide.kind_of(given)
    configs: list[RunConfig] = []  # stays empty if the target has a problem

    def target() -> str:
        configs.append(RunConfig(given))
        return f"{configs[0].target.implementation.project}, with {', '.join(configs[0].profiles)}"

    yield "cache", _cache
    yield "target", target
    for config in configs:
        for profile in config.profiles:
            for name, component in config.target.profiles[profile].components.items():
                yield f"{profile} {name}", functools.partial(_component, name, component, cluster, fetch)
    roles = images.roles_of(configs[0].components if configs else [])
    if cluster == "local":
        yield "loopback", _loopback
        yield "control plane", lambda: _control_plane(given, fetch)
    elif cluster == "existing":
        yield "cluster", lambda: _existing(given, roles)
    else:
        yield "pytest-kind", kind.require_pytest_kind
        yield "engine", engine.name
        if cluster == "kind":  # else the project's own fixture chooses these
            yield "kind", lambda: tools.find("kind") if fetch or tools.planned("kind").exists() else _LATER
            yield "node image", lambda: _node_image(images.node_image(given), fetch)
        yield "images", lambda: _images(given, roles, fetch)


def _existing(given: options.Options, roles: list[str]) -> str:
    return f"it answers, and must be able to pull {', '.join(existing.connect(given, roles).images.values())}"


def _images(given: options.Options, roles: list[str], fetch: bool) -> str:
    if fetch:
        return ", ".join(images.build(given, roles).values())
    return f"{', '.join(roles)}: built when first needed"


def _cache() -> str:
    try:
        cache_dir().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache_dir()).close()
    except OSError as error:
        raise HarnessError(
            f"cannot write {cache_dir()}: {error.strerror}; set SPURCONFORM_CACHE to a folder"
        ) from error
    free = shutil.disk_usage(cache_dir()).free
    if free < _NEEDED_BYTES:
        raise HarnessError(
            f"{cache_dir()} has {free / 1e9:.1f} GB free; make room for 2 GB, or set SPURCONFORM_CACHE"
        )
    return str(cache_dir())


def _component(name: str, component: ComponentSpec, cluster: str, fetch: bool) -> str:
    workload, _ = manifests.split(name, component, manifests.of(component, "default"))
    container = manifests.container_of(name, component, workload["spec"]["template"]["spec"])
    runs = _what_runs(name, component, container.get("image", ""), cluster, fetch)
    manifests.crds_of(name, component)
    return runs


def _what_runs(name: str, component: ComponentSpec, manifest_image: str, cluster: str, fetch: bool) -> str:
    if component.is_reference:
        return "the reference"
    if cluster == "local":
        is_known_later = "${" in "".join(component.command[:1])
        return component.command[0] if is_known_later else command_of(name, component)[0]
    image = component.image or manifest_image
    if not image:
        raise HarnessError("it has no `image`; give one, or use --spur-cluster local")
    if fetch and cluster != "existing" and "${" not in image:
        engine.ensure_image(image, "the component's `image`")
    return image


def _loopback() -> str:
    Subnet().close()
    return "127.x addresses can be bound"


def _control_plane(given: options.Options, fetch: bool) -> object:
    is_here = given.bin_dir or conda.is_cached(*control_plane.packages(given.version))
    if is_here or fetch or not conda.is_supported():
        return control_plane.find_binaries(given.version, given.bin_dir)
    return f"Kubernetes {given.version} is {_LATER}"


def _node_image(image: str, fetch: bool) -> str:
    if fetch:
        engine.ensure_image(image, "--spur-node-image")
    if not engine.image_id(image):
        return f"{image} is {_LATER}"
    engine.check_privileged(image)
    return image
