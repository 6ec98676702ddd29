"""The recipe of the kind node image."""

import re
import shutil
from pathlib import Path

from pytest_spurconform._base.conda import conda_prefix
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.paths import MANIFESTS
from pytest_spurconform.cluster.kind.airgap import image, rootfs
from pytest_spurconform.cluster.kind.airgap.host import run

FILES = MANIFESTS / "airgap"
NODE_PACKAGES = (
    *("systemd", "dbus", "mount", "procps", "kmod", "containerd", "runc"),
    *("containernetworking-plugins", "iproute2", "iptables", "conntrack", "ethtool"),
)
CONTROL_PLANE = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy")
SANDBOX_IMAGE = "localhost/pause:spurconform"  # as in containerd's config.toml
CONFIG = {
    "Entrypoint": ["/usr/local/bin/entrypoint"],
    "Env": [image.PATH, "container=docker"],
    "StopSignal": "SIGRTMIN+3",  # systemd's signal to halt
}


def build_node_image(version: str) -> str:
    """Return the tag of a kind node image for Kubernetes `version`, building it if the engine lacks it."""
    if not re.fullmatch(r"v?1\.\d+(\.\d+)?", version):
        raise HarnessError(f"{version!r} is not a Kubernetes version; write it like 1.34 or 1.34.3")
    version = version.removeprefix("v")
    tag = _tag(version)
    if not image.exists(tag):
        with image.workspace() as work:
            exact = _assemble(work / "node", version)
            image.load(work / "node", {tag: CONFIG, _tag(exact): CONFIG})
    return tag


def _tag(version: str) -> str:
    return f"spurconform/node:{version}-{image.fingerprint(Path(__file__), FILES)}"


def _assemble(root: Path, version: str) -> str:
    """Fill `root`, and return the patch release that `version` resolved to."""
    programs = conda_prefix(f"kubernetes-server={version}", f"kubernetes-client={version}", "coredns") / "bin"
    exact = run(programs / "kubeadm", "version", "--output=short").strip()

    # Debian 12, whose systemd still supports cgroup v1 hosts.
    rootfs.install(root, "bookworm", NODE_PACKAGES)
    rootfs.overlay(root, FILES / "node")
    for name in ("kubeadm", "kubelet", "kubectl"):
        shutil.copy(programs / name, root / "usr/local/bin")
    (root / "kind/version").write_text(exact)

    names = run(programs / "kubeadm", "config", "images", "list", f"--kubernetes-version={exact}").split()
    control_plane = root.with_name("control-plane")
    _assemble_control_plane(control_plane, programs)
    images = {name: {"Entrypoint": [_program_of(name)]} for name in (*names, SANDBOX_IMAGE)}
    image.save(control_plane, images, root / "kind/images.tar")
    # A mount point for a root, because containerd changes the propagation of the mounts it makes.
    enter = 'mount --bind "$0" "$0" && mount --rbind /dev "$0/dev" && mount -t proc proc "$0/proc"'
    isolated = ("unshare", "--mount", "--net", "--pid", "--kill-child")
    run(*isolated, "sh", "-c", f'{enter} && exec chroot "$0" /kind/install', root)
    return exact.removeprefix("v")


def _assemble_control_plane(root: Path, programs: Path) -> None:
    """One root folder serves every image that kubeadm asks for."""
    # Debian 12's etcd is too old for streaming lists.
    rootfs.extract(root, "trixie", ("etcd-server", "iptables", "conntrack", "catatonit"))
    rootfs.remove(root, ("usr/bin/etcdctl", "usr/bin/etcdutl"))
    rootfs.overlay(root, FILES / "control-plane")
    shutil.copy(programs / "coredns", root / "usr/bin")
    for name in CONTROL_PLANE:
        shutil.copy(programs / name, root / "usr/local/bin")
    for name in ("iptables", "ip6tables"):
        for suffix in ("", "-save", "-restore"):
            (root / "usr/sbin" / (name + suffix)).symlink_to("xtables-nft-multi")


def _program_of(image_name: str) -> str:
    return image_name.rpartition("/")[2].partition(":")[0]
