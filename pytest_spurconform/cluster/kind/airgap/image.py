"""Names images by their recipe, and turns a root folder into images."""

import hashlib
import io
import json
import os
import tarfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from pytest_spurconform._base.processes import scratch_folder
from pytest_spurconform.cluster.kind.airgap.host import docker, require_build_tools, run

SHARED_RECIPE = (Path(__file__), Path(__file__).with_name("rootfs.py"))
PATH = "PATH=/usr/local/bin:/usr/sbin:/usr/bin"

Config = Mapping[str, object]


def fingerprint(*recipe: Path) -> str:
    """A hash of files and folders that is the same in a clone and in a wheel."""
    digest = hashlib.sha256()
    for top in (*SHARED_RECIPE, *recipe):
        for path in sorted(top.rglob("*")) if top.is_dir() else [top]:
            if path.is_file():
                digest.update(path.relative_to(top.parent).as_posix().encode())
                digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:12]


def exists(tag: str) -> bool:
    return bool(docker("images", "--quiet", tag).strip())


@contextmanager
def workspace() -> Iterator[Path]:
    require_build_tools()
    umask = os.umask(0o022)  # an image's files must be readable by any uid
    try:
        with scratch_folder() as folder:
            yield folder
    finally:
        os.umask(umask)


def save(root: Path, images: Mapping[str, Config], archive: Path) -> None:
    """Write what `docker save` would for images, keyed by tag, that share `root` as their only layer."""
    layer = root.with_suffix(".layer")
    run("tar", "--create", "--numeric-owner", "--file", layer, "--directory", root, ".")
    with layer.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    common = {
        "os": "linux",
        "architecture": "amd64",
        "history": [{"created_by": "spurconform"}],  # Podman cannot build on an image with none
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}"]},
    }
    documents: dict[str, object] = {}
    manifest = []
    for number, (tag, config) in enumerate(images.items()):
        documents[f"{number}.json"] = {**common, "config": {"Env": [PATH], **config}}
        manifest.append({"Config": f"{number}.json", "RepoTags": [tag], "Layers": ["layer.tar"]})
    documents["manifest.json"] = manifest
    with tarfile.open(archive, "w") as tar:
        tar.add(layer, "layer.tar")
        for name, document in documents.items():
            content = json.dumps(document).encode()
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    layer.unlink()


def load(root: Path, images: Mapping[str, Config]) -> None:
    archive = root.with_suffix(".tar")
    save(root, images, archive)
    docker("load", "--input", archive)
