"""Programs from conda-forge, fetched once into the user cache."""

import asyncio
import itertools
import os
import platform
import re
import shutil
import sys
from pathlib import Path
from typing import Literal

from filelock import FileLock

from pytest_spurconform._base import processes
from pytest_spurconform._base.errors import HarnessError, unknown
from pytest_spurconform._base.paths import cache_dir

_SUBDIRS: dict[str, Literal["linux-64", "linux-aarch64"]] = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}


def subdir() -> str | None:
    """conda's name for this platform, if it is one that we fetch programs for."""
    return _SUBDIRS.get(platform.machine()) if sys.platform == "linux" else None


def is_supported() -> bool:
    return subdir() is not None


def _prefix(specs: tuple[str, ...]) -> Path:
    return cache_dir() / "conda" / re.sub(r"[^\w.]+", "-", " ".join(specs))


def is_cached(*specs: str) -> bool:
    return (_prefix(specs) / ".complete").exists()


def conda_prefix(*specs: str) -> Path:
    """A folder whose bin/ holds the packages that `specs` name, such as `kubernetes-server=1.34`."""
    prefix = _prefix(specs)
    if is_cached(*specs):
        return prefix
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(prefix.parent / ".lock"):
            if not is_cached(*specs):
                print(f"Fetching {', '.join(specs)} from conda-forge into {prefix}", file=sys.stderr)
                _fetch_in_child(prefix, specs)
                (prefix / ".complete").touch()
    except OSError as error:
        raise HarnessError(f"cannot write the cache: {error}. Set SPURCONFORM_CACHE to a folder.") from error
    return prefix


def _fetch_in_child(prefix: Path, specs: tuple[str, ...]) -> None:
    # The downloader's native threads ignore Ctrl-C, and a child's memory is given back.
    scratch = prefix.parent / ".downloads"
    for leftover in (prefix, scratch):
        shutil.rmtree(leftover, ignore_errors=True)
    try:
        processes.run([sys.executable, "-m", __name__, prefix, scratch, *specs], show_stderr=True)
    except processes.CommandFailed as failure:
        raise HarnessError(failure.output or str(failure)) from failure
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


async def _fetch(prefix: str, scratch: Path, specs: list[str]) -> None:
    import rattler

    channels = [os.environ.get("SPURCONFORM_CONDA_CHANNEL", "conda-forge")]
    gateway = rattler.Gateway(cache_dir=scratch / "index", show_progress=True)
    for spec in specs:
        name, _, wanted = spec.partition("=")
        found = await gateway.query(
            channels, [_SUBDIRS[platform.machine()], "noarch"], [name], recursive=False
        )
        versions = [str(record.version) for record in itertools.chain(*found)]
        if not versions:
            raise HarnessError(
                f"{channels[0]} has no {name} for {subdir()}; name another channel in SPURCONFORM_CONDA_CHANNEL, "
                "or bring your own: a control plane with --spur-bin-dir, other programs on PATH"
            )
        if wanted and not any(f"{version}.".startswith(f"{wanted}.") for version in versions):
            newest = sorted(set(versions), key=rattler.Version, reverse=True)[:6]
            raise unknown(f"conda-forge version of {name}", wanted, newest)
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(channels, specs, gateway=gateway, virtual_packages=machine)
    await rattler.install(records, prefix, cache_dir=scratch / "packages", execute_link_scripts=False)


if __name__ == "__main__":
    status = 1
    try:
        asyncio.run(_fetch(sys.argv[1], Path(sys.argv[2]), sys.argv[3:]))
        status = 0
    except HarnessError as error:
        print(error)
    except Exception as error:  # rattler's errors share no base class
        print(
            f"cannot download {', '.join(sys.argv[3:])}: {error}\nCheck the network and the free disk space, "
            "name a mirror in SPURCONFORM_CONDA_CHANNEL, or pass --spur-bin-dir with your own binaries."
        )
    sys.stdout.flush()
    os._exit(status)  # rattler's threads can crash an interpreter that shuts down around them
