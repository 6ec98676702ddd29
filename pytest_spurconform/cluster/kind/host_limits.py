"""What about an engine and its machine keeps kind's nodes from starting, each with its mend."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_spurconform.cluster.kind import engine

INOTIFY_INSTANCES = Path("/proc/sys/fs/inotify/max_user_instances")
_ENOUGH_INSTANCES = 512  # as kind advises
_FIRST_MINOR_WITHOUT_CGROUP_V1 = 35
_ROOTLESS_PAGE = "https://kind.sigs.k8s.io/docs/user/rootless/"


class _Cgroups(NamedTuple):
    is_v1: bool
    is_rootless: bool
    can_limit: bool  # processor, memory and processes


def obstacles(node_image: str, kind_config: str) -> Iterator[str]:
    cgroups = _cgroups()
    minor = re.search(r":v?1\.(\d+)", node_image)
    refuses_v1 = (
        minor and int(minor[1]) >= _FIRST_MINOR_WITHOUT_CGROUP_V1 and "failCgroupV1" not in kind_config
    )
    if cgroups.is_v1 and cgroups.is_rootless:
        yield f"a rootless engine needs cgroup v2; boot with it, or run the engine as root. See {_ROOTLESS_PAGE}"
    elif cgroups.is_v1 and refuses_v1:
        yield (
            "the engine's machine has cgroup v1, which kubelets refuse from 1.35 on; "
            "boot it with systemd.unified_cgroup_hierarchy=1, or use --spur-k8s 1.34"
        )
    elif cgroups.is_rootless and not cgroups.can_limit:
        yield (
            "the rootless engine may not limit processor, memory and processes; "
            f"set Delegate=yes for systemd's user@.service. See {_ROOTLESS_PAGE}"
        )
    is_snap = (shutil.which(engine.name()) or "").startswith("/snap/")
    if is_snap and not Path(tempfile.gettempdir()).is_relative_to(Path.home()):
        yield f"Docker from snap cannot see {tempfile.gettempdir()}; set TMPDIR to a folder in your home"


def risks() -> Iterator[str]:
    """What stops a cluster only on some days."""
    if INOTIFY_INSTANCES.exists() and int(INOTIFY_INSTANCES.read_text()) < _ENOUGH_INSTANCES:
        yield (
            'nodes may run out of inotify instances, and then log "too many open files"; '
            f"run `sudo sysctl fs.inotify.max_user_instances={_ENOUGH_INSTANCES}`"
        )


def _cgroups() -> _Cgroups:
    info = json.loads(engine.run("info", "--format={{json .}}"))
    if engine.name() == "podman":
        host = info["host"]
        controllers = set(host.get("cgroupControllers") or [])
        is_rootless = host["security"]["rootless"]
        return _Cgroups(host["cgroupVersion"] == "v1", is_rootless, {"cpu", "memory", "pids"} <= controllers)
    is_rootless = "name=rootless" in (info.get("SecurityOptions") or [])
    can_limit = all(info.get(limit) for limit in ("CPUShares", "MemoryLimit", "PidsLimit"))
    return _Cgroups(info.get("CgroupVersion") == "1", is_rootless, can_limit)
