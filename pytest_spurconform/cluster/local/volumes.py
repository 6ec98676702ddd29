"""Writes the files of a Secret, ConfigMap or projected volume."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

_CURRENT = "..data"


@dataclass(frozen=True)
class File:
    content: bytes
    mode: int


def publish(folder: Path, files: Mapping[str, File]) -> None:
    """Replaces all files in one step, in a kubelet's layout, which programs that reload them depend on."""
    version = Path(tempfile.mkdtemp(prefix="..", dir=folder))
    for name, file in files.items():
        (version / name).parent.mkdir(parents=True, exist_ok=True)
        (version / name).write_bytes(file.content)
        (version / name).chmod(file.mode | 0o600)  # we own it, whichever user it was meant for
    current = folder / _CURRENT
    previous = current.resolve() if current.is_symlink() else None
    link = folder / f"{_CURRENT}_tmp"
    link.symlink_to(version.name)
    link.replace(current)
    for entry in version.iterdir():
        if not os.path.lexists(folder / entry.name):
            (folder / entry.name).symlink_to(f"{_CURRENT}/{entry.name}")
    if previous:
        for entry in previous.iterdir():
            if not (version / entry.name).exists():
                (folder / entry.name).unlink(missing_ok=True)
        shutil.rmtree(previous, ignore_errors=True)
