"""A set of files that we keep in a folder which may also hold the user's."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_spurconform._base.files import write_atomically, writing


@dataclass(frozen=True)
class Output:
    """A hidden index names the files that were written, so that only those are ever removed."""

    index: str
    verdict: str | None = None
    """The file that goes even where a copy has dropped the index."""

    def write(self, folder: Path, files: Mapping[str, str], others: Sequence[str] = ()) -> None:
        """Replaces the earlier files, in the order given. Put the one that holds the verdict last.

        `others` are ours too, and there already.
        """
        self.clear(folder)
        write_atomically(folder / self.index, json.dumps([*others, *files]))
        written = []
        try:
            for name, content in files.items():
                write_atomically(folder / name, content)
                written.append(name)
        except BaseException:
            self._remove(folder, written)
            raise

    def clear(self, folder: Path) -> None:
        with writing(folder):
            self._remove(folder, [*self._indexed(folder), *filter(None, [self.verdict])])

    def _indexed(self, folder: Path) -> list[str]:
        try:
            return [str(name) for name in json.loads((folder / self.index).read_bytes())]
        except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
            return []

    def _remove(self, folder: Path, names: list[str]) -> None:
        """The verdict goes first and the index last, so that an interruption does no harm."""
        for name in [*reversed(names), self.index]:
            path = Path(name)
            if path.is_absolute() or ".." in path.parts or not (folder / path).is_file():
                continue
            (folder / path).unlink()
            for parent in path.parents[:-1]:
                with contextlib.suppress(OSError):  # it holds something else
                    (folder / parent).rmdir()
