"""The reference's images, tagged by their content, and the node image."""

import hashlib
import shutil
import sys
from pathlib import Path

import yaml

from pytest_spurconform._base import processes
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.options import Options
from pytest_spurconform._base.paths import MANIFESTS, PACKAGE
from pytest_spurconform.cluster.kind import engine

ROLES = ("controller", "operator", "worker")
DEFAULT_BASE = "python:3.12-slim"
_PARTS = ("__init__.py", "proxy/*.py", "protocol/*.p[by]", "reference/**/*.py")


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


def _context() -> dict[str, Path]:
    files = {name: MANIFESTS / "images" / name for name in ("Dockerfile", "requirements.txt")}
    sources = sorted(file for pattern in _PARTS for file in PACKAGE.glob(pattern))
    return files | {file.relative_to(PACKAGE.parent).as_posix(): file for file in sources}


def names(options: Options) -> dict[str, str]:
    digest = hashlib.sha256((options.base_image or DEFAULT_BASE).encode())
    for name, file in _context().items():
        digest.update(name.encode() + hashlib.sha256(file.read_bytes()).digest())
    # A registry's name in the tag, so that every engine and node spells it alike.
    repository = options.image_repo or "docker.io/spurconform"
    return {role: f"{repository}/{role}:{digest.hexdigest()[:12]}" for role in ROLES}


def build(options: Options) -> dict[str, str]:
    """The images by role. Only those whose content has changed are built."""
    images, base = names(options), options.base_image or DEFAULT_BASE
    if missing := {role: image for role, image in images.items() if not engine.image_id(image)}:
        engine.ensure_image(base, "--spur-base-image")
        print(f"Building {', '.join(missing.values())}", file=sys.stderr)
        with processes.scratch_folder() as folder:
            for name, file in _context().items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, folder / name)
            for path in folder.rglob("*"):  # whatever the umask, the image's user must read them
                path.chmod(0o755 if path.is_dir() else 0o644)
            for role, image in missing.items():
                flags = [f"--build-arg=BASE_IMAGE={base}", f"--target={role}", f"--tag={image}", "--force-rm"]
                engine.run("build", *flags, str(folder))
    return images
