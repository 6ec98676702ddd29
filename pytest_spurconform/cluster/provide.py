"""Chooses and starts the cluster that the options ask for."""

import contextlib
import functools
import hashlib
import os
from collections.abc import Iterator

from pytest_spurconform._base import conda, processes
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.options import Options
from pytest_spurconform.cluster import kept
from pytest_spurconform.cluster.info import ClusterInfo

# Names a cluster that a parent process started, such as selfcheck for all its runs.
SHARED = "SPURCONFORM_SHARED_CLUSTER"
_ONLY_FOR = {"bin_dir": "local", "kind_config": "kind", "kubeconfig": "existing", "context": "existing"}


def kind_of(options: Options) -> str:
    kind = options.cluster or ("local" if options.bin_dir or conda.is_supported() else "kind")
    for option, owner in _ONLY_FOR.items():
        if getattr(options, option) and kind != owner:
            raise HarnessError(f"--spur-{option.replace('_', '-')} goes with --spur-cluster {owner}")
    if kind == "existing" and not (options.kubeconfig and options.context):
        raise HarnessError(
            "--spur-cluster existing needs both --spur-kubeconfig FILE and --spur-context NAME; "
            "it never falls back to your current context"
        )
    return kind


@contextlib.contextmanager
def cluster(options: Options) -> Iterator[ClusterInfo]:
    if shared := os.environ.get(SHARED):
        yield ClusterInfo.loads(shared)
    else:
        yield from {"local": _local, "kind": _kind, "existing": _existing}[kind_of(options)](options)


def _local(options: Options) -> Iterator[ClusterInfo]:
    from pytest_spurconform.cluster.local import control_plane

    binaries = control_plane.find_binaries(options.version, options.bin_dir)
    start = functools.partial(control_plane.running, binaries, keep=options.keep)
    if options.keep:
        yield kept.reuse_or_start(f"local-{hashlib.sha256(bytes(binaries)).hexdigest()[:8]}", start)
    else:
        with processes.scratch_folder() as folder, start(folder) as info:
            yield info


def _kind(options: Options) -> Iterator[ClusterInfo]:
    from pytest_spurconform.cluster.kind import cluster, engine, images

    engine.name()
    name, start = cluster.lasting_name(options), functools.partial(cluster.running, options)
    built = images.build(options)
    with (
        contextlib.nullcontext(kept.reuse_or_start(name, start))
        if options.keep
        else kept.for_one_run(start) as info
    ):
        cluster.load(info, *built.values())
        info.images = built
        yield info


def _existing(options: Options) -> Iterator[ClusterInfo]:
    from pytest_spurconform.cluster import existing

    yield existing.connect(options)
