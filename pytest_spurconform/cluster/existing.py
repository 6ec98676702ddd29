"""The user's own cluster, named explicitly."""

import hashlib

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.options import Options
from pytest_spurconform._base.paths import cache_dir
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.cluster.kind import images
from pytest_spurconform.kube.client import Kube


def connect(options: Options) -> ClusterInfo:
    kubeconfig = str(options.kubeconfig.absolute()) if options.kubeconfig else ""
    try:
        kube = Kube(kubeconfig, options.context)
    except Exception as error:  # the loader raises whatever a malformed file leads it to
        raise HarnessError(f"cannot use the context {options.context} of {kubeconfig}: {error}") from None
    kube.request("GET", "/version")
    folder = cache_dir() / "existing" / hashlib.sha256(kube.configuration.host.encode()).hexdigest()[:8]
    folder.mkdir(parents=True, exist_ok=True)
    return ClusterInfo("existing", kubeconfig, str(folder), options.context, images=images.names(options))
