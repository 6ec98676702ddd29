"""Check the machine and the target, and say how to mend each problem.

Example: spurconform doctor --spur-target target.yaml
"""

import argparse
import contextlib
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace

from pytest_spurconform._base import conda, options, tools
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.paths import cache_dir
from pytest_spurconform.cli.doctor.finding import Finding
from pytest_spurconform.cli.doctor.profile_check import ProfileCheck
from pytest_spurconform.cluster import existing, provide
from pytest_spurconform.cluster.kind import cluster as kind
from pytest_spurconform.cluster.kind import engine, host_limits, images
from pytest_spurconform.cluster.local import control_plane, isolation
from pytest_spurconform.cluster.loopback import Subnet
from pytest_spurconform.deploy import manifests
from pytest_spurconform.deploy.served_apis import DiscoveredApis, ServedApis
from pytest_spurconform.kube.client import Kube
from pytest_spurconform.plugin import project
from pytest_spurconform.report.redaction import Redactor
from pytest_spurconform.run.config import RunConfig

Check = tuple[str, Callable[[], object]]
_NEEDED_BYTES = 2 * 10**9
_LATER = "not here yet; the first run fetches it, and so does --fetch"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fetch", action="store_true", help="download and build all that a run needs, for offline use"
    )
    options.declare(parser.add_argument)


def main(arguments: argparse.Namespace) -> int:
    given = options.Options.parsed(arguments)
    config = None
    try:
        config = RunConfig(replace(given, target=given.target or project.default_target()))
    except HarnessError as error:
        target = Finding("PROBLEM", "target", error)
    else:
        build = f"{config.target.implementation.project}, with {', '.join(config.profiles)}"
        target = Finding("ok", "target", f"{build} ({config.target_name})")
    hide = _redactor_of(config).text if config else str
    problems = 0
    for finding in _findings(given, config, target, fetch=arguments.fetch):
        problems += finding.status == "PROBLEM"
        print(f"{finding.status:8} {finding.subject}: {hide(str(finding.text))}")
    print(f"{problems} to mend" if problems else "ready")
    return 1 if problems else 0


def _redactor_of(config: RunConfig) -> Redactor:
    sources = [part.manifests for part in config.components]
    for name in config.profiles:
        sources += [config.target.profiles[name].samples, config.target.profiles[name].edits]
    for source in sources:
        with contextlib.suppress(HarnessError):  # a check tells of it
            config.redactor.learn_objects(manifests.read(source))
    return config.redactor


def _findings(
    given: options.Options, config: RunConfig | None, target: Finding, *, fetch: bool
) -> Iterator[Finding]:
    cluster = provide.kind_of(given)
    components = []
    yield _finding("cache", _cache)
    yield target
    if config:
        given = config.options
        components = list(config.components)
        yield from _profile_findings(config, cluster, fetch)
    for subject, check in _machine_checks(given, cluster, images.roles_of(components), fetch):
        yield _finding(subject, check)
    if cluster == "local" and sys.platform == "linux":
        yield from (Finding("note", "pods", loss) for loss in isolation.losses())
        yield from _etcd_findings(given)
    if cluster == "kind":
        yield from _engine_findings(given)


def _etcd_findings(given: options.Options) -> Iterator[Finding]:
    with contextlib.suppress(HarnessError):  # the check of the control plane tells of it
        if _has_control_plane(given):
            etcd = control_plane.etcd_of(control_plane.find_binaries(given.version, given.bin_dir))
            if not control_plane.can_stream_lists(etcd):
                place = "in --spur-bin-dir" if given.bin_dir else "on PATH"
                loss = "is too old for streaming lists, so clients fall back to plain ones"
                yield Finding("note", "etcd", f"{etcd} {loss}; put etcd 3.5.13 or later {place}")


def _engine_findings(given: options.Options) -> Iterator[Finding]:
    try:
        engine.name()
        images.node_image(given)
    except HarnessError:  # their own checks tell of it
        return
    try:
        yield from (Finding("PROBLEM", "engine", obstacle) for obstacle in kind.obstacles(given))
    except HarnessError as error:
        yield Finding("PROBLEM", "kind", error)
    yield from (Finding("note", "engine", risk) for risk in host_limits.risks())


def _profile_findings(config: RunConfig, cluster: str, fetch: bool) -> Iterator[Finding]:
    given = config.options
    with contextlib.ExitStack() as held:
        throwaway = None
        is_ours = all(component.is_reference for component in config.components)
        can_rehearse = _has_control_plane(given) or (fetch and cluster == "local")
        if can_rehearse and not is_ours and cluster != "existing":
            local = options.Options(cluster="local", k8s=given.k8s, bin_dir=given.bin_dir)
            try:
                throwaway = Kube(held.enter_context(provide.cluster(local)).kubeconfig)
            except HarnessError as error:
                yield Finding("PROBLEM" if cluster == "local" else "note", "API server", error)
        elif not is_ours:
            yield Finding("note", "target", "no API server has checked the fields of its objects")
        apis = DiscoveredApis(throwaway) if throwaway else _served_apis(given, cluster)
        for name in config.profiles:
            spec = config.target.profiles[name]
            yield from ProfileCheck(name, spec, apis, throwaway, cluster, fetch=fetch).findings()


def _has_control_plane(given: options.Options) -> bool:
    return bool(given.bin_dir) or conda.is_cached(*control_plane.packages(given.version))


def _finding(subject: str, check: Callable[[], object]) -> Finding:
    try:
        return Finding("ok", subject, check())
    except HarnessError as error:
        return Finding("PROBLEM", subject, error)


def _served_apis(given: options.Options, cluster: str) -> ServedApis:
    if cluster == "existing":
        with contextlib.suppress(HarnessError):  # the check of the cluster tells of it
            info = existing.connect(given, [])
            return DiscoveredApis(Kube(info.kubeconfig, info.context))
    return ServedApis(given.version)


def _machine_checks(given: options.Options, cluster: str, roles: list[str], fetch: bool) -> Iterator[Check]:
    if cluster == "local":
        yield "loopback", _loopback
        yield "control plane", lambda: _control_plane(given, fetch)
    elif cluster == "existing":
        yield "cluster", lambda: _existing(given, roles)
    else:
        yield "pytest-kind", kind.require_pytest_kind
        yield "engine", engine.name
        if cluster == "kind":  # else the project's own fixture chooses these
            yield "kind", lambda: _kind(given, fetch)
            yield "node image", lambda: _node_image(images.node_image(given), fetch)
        yield "images", lambda: _images(given, roles, fetch)


def _kind(given: options.Options, fetch: bool) -> str:
    found = str(kind.program(given)) if fetch or kind.has_program(given) else _LATER
    passed_over = None if given.node_image else tools.why_not_own_kind()
    return f"{found} ({passed_over})" if passed_over else found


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


def _loopback() -> str:
    Subnet().close()
    return "127.x addresses can be bound"


def _control_plane(given: options.Options, fetch: bool) -> object:
    if _has_control_plane(given) or fetch or not conda.is_supported():
        return control_plane.find_binaries(given.version, given.bin_dir)
    return f"Kubernetes {given.version} is {_LATER}"


def _node_image(image: str, fetch: bool) -> str:
    if fetch:
        engine.ensure_image(image, "--spur-node-image")
    try:
        engine.name()
    except HarnessError:  # the check of the engine tells of it
        return image
    if not engine.image_id(image):
        return f"{image} is {_LATER}"
    engine.check_privileged(image)
    return image
