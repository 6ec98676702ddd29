"""A set of files that we keep in a folder which may also hold the user's."""

import contextlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_spurconform._base.files import write_atomically, writing

_KEPT = ("plans", "edits")  # never removed, as people replay them


def read_inside(folder: Path, names: Iterable[str]) -> dict[str, bytes]:
    """Those files that are there. A download's link must not publish files from elsewhere."""
    return {
        name: (folder / name).read_bytes()
        for name in names
        if (folder / name).is_file() and (folder / name).resolve().is_relative_to(folder.resolve())
    }


@dataclass(frozen=True)
class Output:
    """A hidden index names the files that were written, so that only those are ever removed."""

    index: str
    verdict: str | None = None
    """The file that goes even where a copy has dropped the index."""

    def write(self, folder: Path, files: Mapping[str, str | bytes], others: Sequence[str] = ()) -> None:
        """Replaces the earlier files, in the order given. Put the one that holds the verdict last.

        `others` are ours too, and there already.
        """
        self.clear(folder)
        kept = {name for name in files if Path(name).parent.name in _KEPT}
        write_atomically(
            folder / self.index, json.dumps([name for name in [*others, *files] if name not in kept])
        )
        written = []
        try:
            for name, content in files.items():
                write_atomically(folder / name, content)
                written.append(name)
        except BaseException:
            self._remove(folder, [name for name in written if name not in kept])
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
