"""Chooses and starts the cluster that the options ask for."""

import contextlib
import functools
import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from pytest_spurconform._base import conda, processes
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.options import Options
from pytest_spurconform.cluster import existing, kept, pytest_kind
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.cluster.kind import cluster as kind_cluster
from pytest_spurconform.cluster.kind import engine, images, loading
from pytest_spurconform.cluster.kubelet_runtime import KubeletRuntime
from pytest_spurconform.cluster.local import control_plane, isolation
from pytest_spurconform.cluster.local.runtime import ProcessRuntime, command_of
from pytest_spurconform.cluster.node_agent import NodeAgent
from pytest_spurconform.cluster.runtime import Runtime
from pytest_spurconform.kube.client import Kube
from pytest_spurconform.target.schema import ComponentSpec

# Names a cluster that a parent process started, such as selfcheck for all its runs.
SHARED = "SPURCONFORM_SHARED_CLUSTER"
_ONLY_FOR = {"bin_dir": "local", "kind_config": "kind", "kubeconfig": "existing", "context": "existing"}


def kind_of(options: Options) -> str:
    kind = options.cluster or ("local" if options.bin_dir or conda.subdir() == "linux-64" else "kind")
    for option, owner in _ONLY_FOR.items():
        if getattr(options, option) and kind != owner:
            raise HarnessError(f"--spur-{option.replace('_', '-')} goes with --spur-cluster {owner}")
    if comes_from_fixture(options) and (options.keep or options.node_image):
        raise HarnessError(
            "with --spur-cluster pytest-kind, use --keep-cluster and --kind-image "
            "in place of --spur-keep and --spur-node-image"
        )
    if kind == "existing" and not (options.kubeconfig and options.context):
        raise HarnessError(
            "--spur-cluster existing needs both --spur-kubeconfig FILE and --spur-context NAME; "
            "it never falls back to your current context"
        )
    return kind


def comes_from_fixture(options: Options) -> bool:
    """Whether the cluster is there only while the project's `kind_cluster` fixture is."""
    return options.cluster == "pytest-kind"


def can_start_several(options: Options) -> bool:
    """Whether each process that asks gets a cluster to itself."""
    return kind_of(options) in ("local", "kind") and not options.keep


def is_cheap_to_start(options: Options) -> bool:
    """Whether one more cluster costs only seconds."""
    return kind_of(options) == "local" and can_start_several(options) and not os.environ.get(SHARED)


def can_overlap_builds(options: Options) -> bool:
    """Whether copies of one build can each have a cluster, and will not meet at a port or a path."""
    return is_cheap_to_start(options) and not isolation.losses()


def check_program(options: Options, name: str, component: ComponentSpec) -> None:
    """A missing program is known before a cluster is worth starting."""
    if kind_of(options) == "local" and "${" not in "".join(component.command[:1]):
        command_of(name, component)


def image_digest(options: Options, image: str) -> str | None:
    """Where the cluster takes its images from this machine, and this machine has that one."""
    if kind_of(options) not in ("kind", "pytest-kind"):
        return None
    try:
        return engine.image_id(image)
    except HarnessError:  # starting the cluster says why
        return None


def runtime(kube: Kube, info: ClusterInfo, agent: NodeAgent) -> Runtime:
    return KubeletRuntime(kube, info) if info.runs_containers else ProcessRuntime(kube, agent)


def cluster(
    options: Options, components: Iterable[ComponentSpec] | None = None
) -> AbstractContextManager[ClusterInfo]:
    """A cluster with the images that `components` need from us; by default, with all of them."""
    if os.environ.get(SHARED):
        return contextlib.nullcontext(ClusterInfo.loads(os.environ[SHARED]))
    roles = images.ROLES if components is None else images.roles_of(components)
    match kind_of(options):
        case "local":
            return _local(options)
        case "kind":
            return _kind(options, roles)
        case "existing":
            return contextlib.nullcontext(existing.connect(options, roles))
        case other:
            raise HarnessError(f"--spur-cluster {other} works only for tests; use --spur-cluster kind here")


def cluster_of_fixture(
    options: Options, components: Iterable[ComponentSpec], *, name: str, kubeconfig: Path, kind: Path
) -> ClusterInfo:
    return pytest_kind.connect(options, images.roles_of(components), name, kubeconfig, kind)


def command_in_image(image: str, argv: list[str]) -> list[str]:
    """What runs `argv` in an image, on this machine's engine."""
    program, *arguments = argv
    return [engine.name(), "run", "--rm", "--network=none", f"--entrypoint={program}", image, *arguments]


@contextlib.contextmanager
def _local(options: Options) -> Iterator[ClusterInfo]:
    binaries = control_plane.find_binaries(options.version, options.bin_dir)
    start = functools.partial(control_plane.running, binaries, keep=options.keep)
    if options.keep:
        yield kept.reuse_or_start(f"local-{hashlib.sha256(bytes(binaries)).hexdigest()[:8]}", start)
    else:
        with processes.scratch_folder() as folder, start(folder) as info:
            yield info


@contextlib.contextmanager
def _kind(options: Options, roles: Iterable[str]) -> Iterator[ClusterInfo]:
    engine.name()
    name = kind_cluster.lasting_name(options)
    start = functools.partial(kind_cluster.running, options)
    built = images.build(options, roles)
    with contextlib.ExitStack() as held:
        info = (
            kept.reuse_or_start(name, start) if options.keep else held.enter_context(kept.for_one_run(start))
        )
        loading.load(info, *built.values())
        info.images = built
        yield info
