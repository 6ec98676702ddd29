"""What this machine lets a process have of a pod: volumes at their paths, and an address of its own."""

import functools
import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_spurconform import proxy
from pytest_spurconform._base import dials, processes
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.paths import PACKAGE
from pytest_spurconform.cluster import loopback, networks
from pytest_spurconform.kube.client import Json

SWITCH = "SPURCONFORM_PLAIN_PROCESSES"
SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH")
_HOSTS = Path("/etc/hosts")
_RESOLVER = Path("/etc/resolv.conf")
DIALS = "dials"  # a file beside the pods' folders
_TRIAL_IP = "127.0.0.2"
_TRIAL_BIND = (
    f"import socket; s = socket.socket(); s.bind(('', 0)); assert s.getsockname()[0] == '{_TRIAL_IP}'"
)


def mounts(root: Path, volumes: Mapping[str, Path], command: Sequence[str], hostname: str) -> Json:
    """What has the supervisor mount `volumes`, and yet leave in sight all that `command` needs to run."""
    needed = [str(root), sys.prefix, sys.base_prefix, str(PACKAGE), str(Path.cwd())]
    for word in command:
        needed += [word, *re.findall(r"/[\w.+@/-]+", word)]
    for name in SEARCH_PATHS:
        needed += os.environ.get(name, "").split(os.pathsep)
    needed = [path for path in needed if path.startswith("/") and os.access(path, os.F_OK)]
    sources = {path: str(source) for path, source in volumes.items()}
    needed += [os.path.realpath(path) for path in needed]
    return {"mounts": {"root": str(root), "volumes": sources, "needed": needed, "hostname": hostname}}


def address(ip: str, folder: Path, dials_file: Path) -> Json:
    """What has the supervisor move a program's listeners to `ip`, and lead the API server's Service to its proxy."""
    aliases = {f"{proxy.SERVICE_HOST}:{proxy.SERVICE_PORT}": proxy.API_PORT}
    return {
        "address": {
            "ip": ip,
            "folder": str(folder),
            "lowest_port": loopback.lowest_port(),
            "aliases": aliases,
            "dials": str(dials_file),
            "dead_networks": [*networks.PODS, networks.SERVICES],
        }
    }


def hosts_file(folder: Path, ip: str, hostname: str) -> dict[str, Path]:
    """A volume that adds the pod's name and those of the API server's Service to the host's own."""
    file = folder / "hosts"
    added = f"{proxy.SERVICE_HOST} {' '.join(proxy.SERVICE_NAMES)}\n{ip} {hostname}\n"
    file.write_bytes(added.encode() + _host_file(_HOSTS))
    return {str(_HOSTS): file}


def resolver_file(folder: Path) -> dict[str, Path]:
    """A volume that has the supervisor's name server asked before the host's."""
    file = folder / "resolv.conf"
    file.write_bytes(f"nameserver {dials.NAME_SERVER}\n".encode() + _host_file(_RESOLVER))
    return {str(_RESOLVER): file}


@functools.cache
def why_no_mounts() -> str | None:
    with processes.scratch_folder() as folder:
        wanted = mounts(folder / "root", {"/var/run/spurconform": folder}, [sys.executable], "trial")
        return _obstacle(wanted, "import os; os.listdir('/var/run/spurconform/root')", folder)


@functools.cache
def why_no_address() -> str | None:
    with processes.scratch_folder() as folder:
        return _obstacle(address(_TRIAL_IP, folder, folder / DIALS), _TRIAL_BIND, folder)


def losses() -> list[str]:
    """What pods do without on this machine, each with its mend."""
    found = []
    if why_no_mounts():
        found.append(
            f"volumes and the ServiceAccount's files are not at their real paths ({why_no_mounts()}), so a program "
            "finds them only through its arguments and environment, and replicas share a hostname. "
            "Allow user namespaces: on Ubuntu, `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; elsewhere, "
            "`sudo sysctl user.max_user_namespaces=15000`; in Docker, "
            "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined`"
        )
    if why_no_address():
        found.append(
            f"pods share the host's ports ({why_no_address()}), so a program that binds every address is open to "
            "the network and can have only one replica. Have it bind ${listen}, or use Linux 5.6 or later with "
            "kernel.yama.ptrace_scope at 0 or 1; in Docker, `--cap-add SYS_PTRACE`"
        )
    return found


def _host_file(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def _obstacle(isolation: Json, script: str, folder: Path) -> str | None:
    """Tries it, since a kernel, a security module and a container's profile can each forbid it."""
    if os.environ.get(SWITCH):
        return f"{SWITCH} is set"
    argv = [sys.executable, "-I", "-S", "-c", script]
    try:
        trial = processes.ProcessTree(argv, processes.Log(), env=os.environ, cwd=folder, isolation=isolation)
    except HarnessError as error:
        return str(error).removeprefix(f"cannot run {argv[0]}: ")
    status = trial.popen.wait()
    trial.kill()
    return "a trial had no effect" if status else None
