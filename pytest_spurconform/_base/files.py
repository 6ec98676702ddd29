"""Writes a file whole or not at all."""

import contextlib
import uuid
from collections.abc import Iterator
from pathlib import Path

from pytest_spurconform._base.errors import HarnessError


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns the system's refusal, such as a full disk, into an error that names the path."""
    try:
        yield
    except OSError as error:
        raise HarnessError(f"cannot write {path}: {error.strerror}") from error


def write_atomically(file: Path, content: str | bytes) -> None:
    """A reader sees the earlier file or the new one, and never a part of either."""
    draft = file.with_name(f".spurconform-{uuid.uuid4().hex}.tmp")
    with writing(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
