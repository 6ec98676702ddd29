"""Copies images from the engine into a kind cluster's nodes."""

import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml
from filelock import FileLock

from pytest_spurconform._base import processes
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.cluster.kind import cluster, engine


def loaded(info: ClusterInfo) -> dict[str, str]:
    """The engine's id of each image that the nodes have from it."""
    with _lock(info):
        return _read_record(info)


def load(info: ClusterInfo, *wanted: str) -> None:
    """Copies those of the images that the engine has, once for each content. The nodes pull the others."""
    # An archive cannot carry a name with a digest, and one that tries keeps containerd from running the image.
    names = sorted({name for name in wanted if "@" not in name})
    with _lock(info), ThreadPoolExecutor() as pool:
        record = _read_record(info)
        by_platform: dict[str, dict[str, engine.Image]] = {}
        for name, image in zip(names, pool.map(engine.inspect, names), strict=True):
            if image and record.get(name) != image.id:
                by_platform.setdefault(image.platform, {})[name] = image
        for platform, images in by_platform.items():
            record |= _copy_what_is_whole(info, images, platform)
            Path(info.folder, "images.yaml").write_text(yaml.safe_dump(record))


def _lock(info: ClusterInfo) -> FileLock:
    return FileLock(Path(info.folder, "images.lock"))


def _read_record(info: ClusterInfo) -> dict[str, str]:
    path = Path(info.folder, "images.yaml")
    return dict(yaml.safe_load(path.read_text())) if path.exists() else {}


def _copy_what_is_whole(
    info: ClusterInfo, images: Mapping[str, engine.Image], platform: str
) -> dict[str, str]:
    """A Docker that cannot save one platform saves a pulled image with the other platforms' layers missing."""
    try:
        _copy(info, images, platform)
    except processes.CommandFailed as failure:
        if "content digest" not in failure.output:
            raise
    else:
        return {name: image.id for name, image in images.items()}
    copied: dict[str, str] = {}
    for name, image in images.items():
        if len(images) == 1:
            print(f"The engine has only part of {name}, so the nodes will pull it", file=sys.stderr)
        else:
            copied |= _copy_what_is_whole(info, {name: image}, platform)
    return copied


def _copy(info: ClusterInfo, images: Mapping[str, engine.Image], platform: str) -> None:
    stored = [image.stored_as for image in images.values()]
    with processes.scratch_folder() as folder:
        archive = folder / "images.tar"  # one for all, since they may share layers
        engine.run("save", *_save_flags(platform), f"--output={archive}", *stored)
        cluster.run_kind(info, "load", "image-archive", f"--name={info.name}", str(archive))
    for name, image in images.items():
        if image.stored_as != name:
            _tag_in_nodes(info, image.stored_as, engine.full_name(name))


def _save_flags(platform: str) -> list[str]:
    if engine.name() == "podman":
        return ["--multi-image-archive"]
    # Docker's help leaves out the flags that its server is too old for.
    return [f"--platform={platform}"] if "--platform" in engine.run("save", "--help") else []


def _tag_in_nodes(info: ClusterInfo, present: str, wanted: str) -> None:
    for node in cluster.run_kind(info, "get", "nodes", f"--name={info.name}").split():
        if not node.endswith("-external-load-balancer"):
            engine.run("exec", node, "ctr", "--namespace=k8s.io", "images", "tag", "--force", present, wanted)
