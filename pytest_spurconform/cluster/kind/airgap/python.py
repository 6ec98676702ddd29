"""The recipe of the Python base image."""

import sys
from pathlib import Path

from pytest_spurconform._base.paths import MANIFESTS
from pytest_spurconform.cluster.kind.airgap import image, rootfs
from pytest_spurconform.cluster.kind.airgap.host import run

REQUIREMENTS = MANIFESTS / "images" / "requirements.txt"
SUITE, PYTHON = "trixie", "3.13"
UNUSED = (
    "usr/lib/python3*/EXTERNALLY-MANAGED",  # it would make pip refuse to install
    "usr/lib/*/libdb-*",
    "usr/lib/python3*/lib-dynload/_dbm.*",
    "usr/lib/python3*/pydoc_data",
    "usr/lib/python3*/test",
)
ACCOUNTS = {
    "passwd": "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
    "group": "root:x:0:\nnogroup:x:65534:\n",
}


def build_python_base() -> str:
    """Return the tag of a Python image that holds the reference's requirements, building it if need be."""
    tag = f"spurconform/python:{PYTHON}-{image.fingerprint(Path(__file__), REQUIREMENTS)}"
    if not image.exists(tag):
        with image.workspace() as work:
            _assemble(work / "python")
            image.load(work / "python", {tag: {"Cmd": ["python"]}})
    return tag


def _assemble(root: Path) -> None:
    rootfs.extract(root, SUITE, ("python3-pip", "python-is-python3", "libstdc++6"))
    rootfs.remove(root, UNUSED)
    for name, content in ACCOUNTS.items():
        (root / "etc" / name).write_text(content)
    # pip does not start without this bundle, which the package's own script would have made.
    authorities = sorted(root.glob("usr/share/ca-certificates/mozilla/*.crt"))
    (root / "etc/ssl/certs/ca-certificates.crt").write_bytes(b"".join(map(Path.read_bytes, authorities)))
    # The image's pip on the host's Python, which may have none: the host's index and certificates then apply.
    run(
        *(sys.executable, root / "usr/lib/python3/dist-packages/pip", "install", "--no-compile"),
        *("--python-version", PYTHON, "--only-binary", ":all:", "--requirement", REQUIREMENTS),
        *("--target", root / f"usr/local/lib/python{PYTHON}/dist-packages"),
        mend="Check that PyPI, or the index in pip's settings, is in reach.",
    )
    rootfs.remove(root, ["usr/**/__pycache__"])
    run("chroot", root, "python", "-m", "compileall", "-q", "/usr/lib", "/usr/local/lib")
