"""kind, kubectl and helm: the user's own if on PATH, else a pinned download, checked and cached."""

import functools
import hashlib
import platform
import re
import shutil
import ssl
import sys
from pathlib import Path
from urllib.request import urlopen

import certifi
from filelock import FileLock

from pytest_spurconform._base import conda, processes
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.paths import cache_dir

# Each program's version, its address, and what to add to that for the checksum published beside it.
PINNED = {
    "kind": (
        "v0.33.0",
        "https://github.com/kubernetes-sigs/kind/releases/download/{version}/kind-{os}-{arch}",
        ".sha256sum",
    ),
    "kubectl": ("v1.34.3", "https://dl.k8s.io/release/{version}/bin/{os}/{arch}/kubectl{exe}", ".sha256"),
}
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
# The pinned node images have a containerd whose settings no earlier kind can read.
_OLDEST_KIND = (0, 32)


@functools.cache
def version_of(program: str | Path) -> tuple[int, ...]:
    """The first version in what `--version` prints, or () if there is none."""
    try:
        found = re.search(r"(\d+)\.(\d+)\.(\d+)", processes.run([program, "--version"], timeout=20))
    except HarnessError:
        return ()
    return tuple(map(int, found.groups())) if found else ()


def why_not_own_kind() -> str | None:
    """Why the kind on PATH is passed over, if there is one and it is."""
    own = shutil.which("kind")
    if not own or version_of(own) >= _OLDEST_KIND:
        return None
    return f"{own} is older than {'.'.join(map(str, _OLDEST_KIND))}, which the pinned node images need"


def planned(program: str) -> Path:
    """Where the program is, or will be once something needs it."""
    own = None if program == "kind" and why_not_own_kind() else shutil.which(program)
    return Path(own or cache_dir() / "tools" / f"{program}-{PINNED[program][0]}{_suffix()}")


def find(program: str) -> Path:
    if program == "helm":
        if not (shutil.which(program) or conda.is_supported()):
            raise HarnessError("a chart needs helm, which is not on PATH; install it")
        return Path(shutil.which(program) or conda.conda_prefix("kubernetes-helm") / "bin" / program)
    path = planned(program)
    if program == "kubectl" and conda.subdir() == "linux-64" and not path.exists():
        return conda.conda_prefix(f"kubernetes-client={PINNED[program][0].lstrip('v')}") / "bin" / program
    if not path.exists():
        version, template, checksum_suffix = PINNED[program]
        machine = platform.machine().lower()
        arch = _ARCHITECTURES.get(machine, machine)
        url = template.format(version=version, os=platform.system().lower(), arch=arch, exe=_suffix())
        try:
            download(url, url + checksum_suffix, path)
        except HarnessError as error:
            if program == "kind" and why_not_own_kind():
                raise HarnessError(f"{error}\n{why_not_own_kind()}; upgrade it.") from error
            raise
    return path


def download(url: str, checksum_url: str, path: Path) -> None:
    print(f"Fetching {url}", file=sys.stderr)
    tls = ssl.create_default_context()
    tls.load_verify_locations(certifi.where())  # python.org's Python for macOS comes with no authorities
    try:
        with (
            urlopen(checksum_url, timeout=30, context=tls) as published,
            urlopen(url, timeout=30, context=tls) as program,
        ):
            expected = published.read(64).decode(errors="replace")
            content = program.read()
        if hashlib.sha256(content).hexdigest() != expected:
            raise OSError(f"it does not match the checksum at {checksum_url}")
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.parent / ".lock"):
            draft = path.parent / ".partial"
            draft.write_bytes(content)
            draft.chmod(0o755)
            draft.replace(path)
    except OSError as error:
        raise HarnessError(
            f"cannot download {url}: {error}. Check the network, or put the program on PATH."
        ) from error


def _suffix() -> str:
    return ".exe" if sys.platform == "win32" else ""
