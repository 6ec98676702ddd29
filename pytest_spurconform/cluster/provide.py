"""Chooses and starts the cluster that the options ask for."""

import contextlib
import hashlib
import os
from collections.abc import Iterator

from pytest_spurconform import conda, processes
from pytest_spurconform.cluster import kept
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.options import Options

DEFAULT_VERSION = "1.34"
# Names a cluster that a parent process started, such as selfcheck for all its runs.
SHARED = "SPURCONFORM_SHARED_CLUSTER"


def kind_of(options: Options) -> str:
    return options.cluster or ("local" if options.bin_dir or conda.is_supported() else "kind")


@contextlib.contextmanager
def cluster(options: Options) -> Iterator[ClusterInfo]:
    if shared := os.environ.get(SHARED):
        yield ClusterInfo.loads(shared)
        return
    from pytest_spurconform.cluster.local import control_plane

    binaries = control_plane.find_binaries(options.k8s or DEFAULT_VERSION, options.bin_dir)
    if options.keep:
        name = f"local-{hashlib.sha256(bytes(binaries)).hexdigest()[:8]}"
        yield kept.reuse_or_start(name, lambda folder: control_plane.running(binaries, folder, keep=True))
    else:
        with processes.scratch_folder() as folder, control_plane.running(binaries, folder) as info:
            yield info
