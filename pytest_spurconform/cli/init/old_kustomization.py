"""Renders a kustomization that today's kustomize refuses, from a mended copy."""

import shutil
import tempfile
from pathlib import Path

import yaml

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.deploy import kubernetes_yaml, manifests
from pytest_spurconform.kube.client import Json

_PATCHES = ("patches", "patchesStrategicMerge", "patchesJson6902")


def rendered(folder: Path) -> tuple[list[Json], str]:
    """Its objects, and what had to be done to get them. The least that works is done."""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            copy = shutil.copytree(folder.parent, Path(scratch, "config")) / folder.name
            for file in copy.parent.rglob("kustomization.y*ml"):
                _mend(file, keeps_patches=True)
            try:
                return manifests.read([copy]), "with its `patches` in today's form"
            except HarnessError:
                for file in copy.glob("kustomization.y*ml"):
                    _mend(file, keeps_patches=False)
                return manifests.read([copy]), "without its own patches"
        except OSError as error:
            raise HarnessError(f"cannot copy {folder.parent}: {error}") from error


def _mend(file: Path, *, keeps_patches: bool) -> None:
    for kustomization in kubernetes_yaml.load_all(file.read_bytes(), file)[:1]:
        if isinstance(kustomization, dict):
            patches = kustomization.get("patches") or []
            kustomization["patches"] = [{"path": one} if isinstance(one, str) else one for one in patches]
            kept = {
                key: value for key, value in kustomization.items() if keeps_patches or key not in _PATCHES
            }
            file.write_text(yaml.safe_dump(kept))
