"""Makes root folders from signed Debian packages and shipped files."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from pytest_spurconform.cluster.kind.airgap import mirror
from pytest_spurconform.cluster.kind.airgap.host import KEYRING, run

# Nothing installs a package in a finished image.
PACKAGE_TOOLS = ("usr/bin/perl*", "usr/lib/*/*perl*", "usr/share/perl*", "usr/bin/dpkg*", "var/*/apt")
# Each package's copyright file stays.
DOCUMENTS = ("usr/share/man", "usr/share/info", "usr/share/doc/*/*.gz", "usr/share/doc/*/html")
LOCALES = ("usr/share/locale", "usr/lib/*/gconv")
# The mirror's address may hold a password.
FROM_THIS_MACHINE = ("dev/*", "etc/hostname", "etc/resolv.conf", "etc/apt")


def install(root: Path, suite: str, packages: Iterable[str]) -> None:
    """A bootable system, with the packages' own scripts run."""
    _bootstrap(root, suite, packages, "essential")


def extract(root: Path, suite: str, packages: Iterable[str]) -> None:
    """Only the files of the packages and their dependencies, with BusyBox for a shell."""
    _bootstrap(root, suite, ["base-files", "busybox", *packages], "extract")
    run("chroot", root, "/usr/bin/busybox", "--install", "-s", "/usr/bin")


def _bootstrap(root: Path, suite: str, packages: Iterable[str], variant: str) -> None:
    source = f"deb [signed-by={KEYRING}] {mirror.address()} {suite} main"
    options = [f"--variant={variant}", f"--include={','.join(packages)}", "--dpkgopt=force-unsafe-io"]
    mend = (
        f"Check that debian-archive-keyring is current and that the mirror has {suite}, "
        f"or name another in {mirror.OVERRIDE}."
    )
    # In a mount namespace, an interrupted run leaves nothing mounted in a folder that we then delete.
    command = ("unshare", "--mount", "mmdebstrap", *options, suite, str(root), source)
    run(*command, mend=mend, env=os.environ | mirror.proxy_variables())
    remove(root, (*PACKAGE_TOOLS, *DOCUMENTS, *LOCALES, *FROM_THIS_MACHINE))


def remove(root: Path, patterns: Iterable[str]) -> None:
    for path in [path for pattern in patterns for path in root.glob(pattern)]:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def overlay(root: Path, files: Path) -> None:
    for source in files.rglob("*"):
        if source.is_file():
            target = root / source.relative_to(files)
            target.parent.mkdir(parents=True, exist_ok=True)
            content = source.read_bytes()
            target.write_bytes(content)
            # Not every installer keeps a wheel's executable bits.
            target.chmod(0o755 if content.startswith(b"#!") else 0o644)
