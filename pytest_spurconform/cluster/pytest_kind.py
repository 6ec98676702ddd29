"""A kind cluster that the project's own pytest-kind fixture made, and will delete."""

from collections.abc import Iterable
from pathlib import Path

import yaml

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.options import Options
from pytest_spurconform.cluster import existing
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.cluster.kind import images, loading
from pytest_spurconform.kube.client import Kube
from pytest_spurconform.kube.http_proxy import is_loopback


def connect(options: Options, roles: Iterable[str], name: str, kubeconfig: Path, kind: Path) -> ClusterInfo:
    """Loads our images into it."""
    context = _context(name, kubeconfig)
    folder = existing.shared_folder(str(kubeconfig), context)
    # The folder records which images are loaded, and a later cluster may have this one's address.
    system = Kube(str(kubeconfig), context).request("GET", "/api/v1/namespaces/kube-system")
    folder /= system["metadata"]["uid"]
    folder.mkdir(exist_ok=True)
    info = ClusterInfo(
        "pytest-kind", str(kubeconfig), str(folder), context, name=name, kind_program=str(kind)
    )
    info.images = images.build(options, roles)
    loading.load(info, *info.images.values())
    return info


def _context(name: str, kubeconfig: Path) -> str:
    """--kubeconfig may name the user's everyday file, whose current context can be any cluster."""
    try:
        config = yaml.safe_load(kubeconfig.read_bytes())
        if any(context["name"] == f"kind-{name}" for context in config["contexts"]):
            return f"kind-{name}"
        if is_loopback(Kube(str(kubeconfig)).configuration.host):
            return str(config["current-context"])
    except Exception as error:  # whatever a missing, empty or malformed file leads to
        raise _no_context(name, kubeconfig) from error
    raise _no_context(name, kubeconfig)


def _no_context(name: str, kubeconfig: Path) -> HarnessError:
    return HarnessError(
        f"{kubeconfig} has no context kind-{name}; write it with "
        f"`kind export kubeconfig --name {name} --kubeconfig {kubeconfig}`"
    )
