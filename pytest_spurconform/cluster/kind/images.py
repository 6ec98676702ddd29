"""The proxy's and the reference's images, tagged by their content, and the node image."""

import hashlib
import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from urllib.request import getproxies

import yaml

from pytest_spurconform._base import processes
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.options import Options
from pytest_spurconform._base.paths import MANIFESTS, PACKAGE
from pytest_spurconform.cluster.kind import engine
from pytest_spurconform.kube.http_proxy import is_loopback
from pytest_spurconform.target.schema import ComponentSpec

PROXY = "proxy"
ROLES = (PROXY, "controller", "operator", "worker")  # the Dockerfile's targets
DEFAULT_BASE = "python:3.12-slim"
_PROXY_PARTS = ("__init__.py", "__init__.pyi", "proxy/**/*.py", "protocol/**/*.p[by]")
_REFERENCE_PARTS = (*_PROXY_PARTS, "reference/**/*.py")


def node_image(options: Options) -> str:
    pinned: dict[str, str] = yaml.safe_load((MANIFESTS / "kind" / "node-images.yaml").read_text())
    version = options.version
    for minor, image in pinned.items():
        if not options.node_image and (version == minor or f":v{version}@" in image):
            return image
    if not options.node_image and version.count(".") < 2:
        raise HarnessError(
            f"no kind node image is known for Kubernetes {version}; choose from {', '.join(pinned)}, "
            f"give a full version such as {version}.0, or name one with --spur-node-image"
        )
    return options.node_image or f"kindest/node:v{version}"


def roles_of(components: Iterable[ComponentSpec]) -> list[str]:
    """The images that a run of these components needs from us."""
    used = {component.reference for component in components if component.is_reference}
    return [role for role in ROLES if role == PROXY or role in used]


def _context(role: str) -> dict[str, Path]:
    files = {name: MANIFESTS / "images" / name for name in ("Dockerfile", "requirements.txt")}
    for pattern in _PROXY_PARTS if role == PROXY else _REFERENCE_PARTS:
        for file in sorted(PACKAGE.glob(pattern)):
            files[file.relative_to(PACKAGE.parent).as_posix()] = file
    return files


def _name(options: Options, role: str) -> str:
    digest = hashlib.sha256((options.base_image or DEFAULT_BASE).encode())
    for name, file in _context(role).items():
        digest.update(name.encode() + hashlib.sha256(file.read_bytes()).digest())
    # A registry's name in the tag, so that every engine and node spells it alike.
    repository = options.image_repo or "docker.io/spurconform"
    return f"{repository}/{role}:{digest.hexdigest()[:12]}"


def names(options: Options, roles: Iterable[str] = ROLES) -> dict[str, str]:
    return {role: _name(options, role) for role in roles}


def build(options: Options, roles: Iterable[str] = ROLES) -> dict[str, str]:
    """The images by role. Only those whose content has changed are built."""
    images = names(options, roles)
    for role, image in images.items():
        if not engine.image_id(image):
            _build(role, image, options.base_image or DEFAULT_BASE)
    return images


def _build(role: str, image: str, base: str) -> None:
    engine.ensure_image(base, "--spur-base-image")
    print(f"Building {image}", file=sys.stderr)
    with processes.scratch_folder() as folder:
        for name, file in _context(role).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / name)
        for path in folder.rglob("*"):  # whatever the umask, the image's user must read them
            path.chmod(0o755 if path.is_dir() else 0o644)
        flags = [f"--build-arg=BASE_IMAGE={base}", f"--target={role}", f"--tag={image}", "--force-rm"]
        engine.run("build", *flags, *_proxy_flags(), str(folder))


def _proxy_flags() -> list[str]:
    """Lets pip in the build use the user's proxy, unless that is on a loopback which the build cannot reach."""
    proxies = getproxies()
    if is_loopback(proxies.get("https", "localhost")):
        return []
    # With no value, the engine takes it from the environment, and no password shows in a command line.
    names = ("http_proxy", "https_proxy", "no_proxy")
    return [f"--build-arg={name}" for name in os.environ if name.lower() in names]
