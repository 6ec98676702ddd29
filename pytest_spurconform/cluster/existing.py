"""The user's own cluster, named explicitly."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.options import Options
from pytest_spurconform._base.paths import cache_dir
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.cluster.kind import images
from pytest_spurconform.kube.client import Kube


def connect(options: Options, roles: Iterable[str] = images.ROLES) -> ClusterInfo:
    kubeconfig = str(options.kubeconfig.absolute()) if options.kubeconfig else ""
    folder = shared_folder(kubeconfig, options.context)
    return ClusterInfo(
        "existing", kubeconfig, str(folder), options.context, images=images.names(options, roles)
    )


def shared_folder(kubeconfig: str, context: str | None) -> Path:
    """The folder for the locks of all runs against this cluster, which must answer."""
    try:
        kube = Kube(kubeconfig, context)
    except Exception as error:  # the loader raises whatever a malformed file leads it to
        raise HarnessError(f"cannot use the context {context} of {kubeconfig}: {error}") from error
    kube.request("GET", "/version")
    folder = cache_dir() / "existing" / hashlib.sha256(kube.configuration.host.encode()).hexdigest()[:8]
    folder.mkdir(parents=True, exist_ok=True)
    return folder
