"""Runs the host's tools, and says what is missing."""

import os
import shutil
from pathlib import Path

from pytest_spurconform._base import conda, processes
from pytest_spurconform._base.errors import HarnessError

KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")


def run(*command: str | Path, mend: str = "", env: dict[str, str] | None = None) -> str:
    try:
        return processes.run(command, env=env)
    except HarnessError as error:
        raise HarnessError(f"{error}\n{mend}".strip()) from error


def docker(*arguments: str | Path) -> str:
    return run("docker", *arguments, mend="Install Docker and start its engine, or point DOCKER_HOST at one.")


def require_build_tools() -> None:
    if conda.subdir() != "linux-64" or os.geteuid():
        raise HarnessError(
            "building an air-gapped image needs root on x86-64 Linux. "
            "Use sudo, or `docker load` an image that was built elsewhere."
        )
    if not (shutil.which("mmdebstrap") and KEYRING.exists()):
        raise HarnessError(
            "building an air-gapped image needs mmdebstrap and Debian's signing keys. "
            "Run `apt-get install mmdebstrap debian-archive-keyring`."
        )
