"""What a project's README and quick start tell a new user to apply."""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cli.init.project import Project, text_of
from pytest_spurconform.deploy import manifests
from pytest_spurconform.kube.client import Json

_GUIDE = re.compile(r"quick.?start|get(ting)?.?started|basic.?install", re.IGNORECASE)
_PROSE = (".md", ".mdx", ".adoc", ".rst", ".sh")
_FILE = re.compile(r"(?<![\w./-])[\w./-]+\.(?:ya?ml|json)\b")
_APPLIES = re.compile(r"\b(kubectl|oc)\b.*\b(apply|create)\b")
_SHOWN = re.compile(r"^ *apiVersion:.*?(?=^ *(?:```|EOF|----))", re.MULTILINE | re.DOTALL)


class QuickStart:
    def __init__(self, project: Project) -> None:
        self._project = project
        pages = [file for file in project.files if file.suffix in _PROSE and self._is_guide(file)]
        self._pages = {page: text_of(page) for page in pages}
        self.shown = list(self._shown())
        """The manifests in its code blocks."""
        self.titles = {manifests.title_of(obj) for _, objects in self.shown for obj in objects}
        self.named: set[Path] = set()
        self.applied: set[Path] = set()
        for page, text in self._pages.items():
            for line in text.replace("\\\n", " ").splitlines():
                files = {file for name in _FILE.findall(line) for file in self._meant(name, page)}
                self.named |= files
                self.applied |= files if _APPLIES.search(line) else set()

    def _shown(self) -> Iterator[tuple[Path, list[Json]]]:
        for page, text in self._pages.items():
            for block in _SHOWN.findall(text):
                try:
                    yield page, manifests.parse(textwrap.dedent(block), page)
                except HarnessError:  # an excerpt
                    continue

    def _is_guide(self, file: Path) -> bool:
        path = self._project.relative(file)
        return path.with_suffix("").as_posix().lower() == "readme" or bool(_GUIDE.search(str(path)))

    def _meant(self, name: str, page: Path) -> list[Path]:
        """The file that a path or URL means, if that is clear."""
        tail = f"/{name.lstrip('./')}"
        found = []
        for file in self._project.texts:
            if name.endswith(file.name):
                path = f"/{self._project.relative(file).as_posix()}"
                found += [file] if path.endswith(tail) or tail.endswith(path) else []
        return found if len(found) == 1 else [file for file in found if file.parent == page.parent]
