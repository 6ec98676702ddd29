"""Where this machine gets Debian's packages."""

import os
import shutil

from pytest_spurconform._base import processes

OVERRIDE = "SPURCONFORM_DEBIAN_MIRROR"
DEFAULT = "http://deb.debian.org/debian"
_UPDATES = {
    f"{suite}-updates" for suite in ("stable", "oldstable", "bullseye", "bookworm", "trixie", "forky")
}


def address() -> str:
    return (os.environ.get(OVERRIDE) or _from_apt() or DEFAULT).rstrip("/")


def proxy_variables() -> dict[str, str]:
    """apt's proxies as variables, which reach an apt that does not read the machine's settings."""
    if not shutil.which("apt-config"):
        return {}
    proxies = {
        f"{scheme}_proxy": processes.run(["apt-config", "dump", "--format=%V", f"Acquire::{scheme}::Proxy"])
        for scheme in ("http", "https")
    }
    return {name: proxy for name, proxy in proxies.items() if "://" in proxy}


def _from_apt() -> str | None:
    if not shutil.which("apt-get"):
        return None
    # The label sets the main archive apart from the security one, and from vendors who use its suites' names.
    labelled = _sources("Origin: Debian", "Label: Debian")
    # Labels are known only after `apt-get update`. Until then, the suite of updates marks the main archive.
    unlabelled = [source for source in _sources("--no-release-info") if source[0] in _UPDATES]
    return next((uri for _, uri in labelled + unlabelled), None)


def _sources(*selection: str) -> list[list[str]]:
    listed = processes.run(["apt-get", "indextargets", "--format=$(RELEASE) $(REPO_URI)", *selection])
    return [line.split(maxsplit=1) for line in listed.splitlines()]
