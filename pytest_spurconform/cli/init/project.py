"""The files of an operator's project, and what their places say about them."""

import json
import os
import re
from functools import cached_property
from pathlib import Path

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.deploy import manifests
from pytest_spurconform.kube.client import Json

EXAMPLE_WORDS = {"example", "examples", "sample", "samples", "demo", "demos", "cr", "quickstart"}
_TEST_WORDS = re.compile(
    r"tests?|testing|test(data|suite|cases)|e2e|conformance|hack|fixtures?|benchmarks?|ci"
)
_OTHER_PEOPLES = ("vendor", "node_modules", "third_party", "target", "venv", "spurconform-report")
_LARGEST_FILE = 8_000_000


def words_of(text: object) -> list[str]:
    return re.findall(r"[a-z0-9]+", str(text).lower())


def nearness(one: Path, other: Path) -> int:
    """How many folders two paths share."""
    return len(Path(os.path.commonpath([one, other])).parts)


class Project:
    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise HarnessError(f"{root} is not a folder; --from takes the root of an operator's project")
        self.root = root.resolve()
        self._parsed: dict[Path, list[Json]] = {}

    @cached_property
    def files(self) -> list[Path]:
        """Shallow ones first. A chart's templates and subcharts are its own business."""
        found = []
        for folder, subfolders, names in os.walk(self.root):
            skipped = [*_OTHER_PEOPLES, *(("templates", "charts") if "Chart.yaml" in names else ())]
            subfolders[:] = [name for name in subfolders if name not in skipped and not name.startswith(".")]
            found += [Path(folder, name) for name in names]
        return sorted(found, key=lambda file: (len(file.parts), file))

    @cached_property
    def texts(self) -> dict[Path, str]:
        """Of the files that may be manifests."""
        texts = {file: text_of(file) for file in self.files if file.suffix in (".yaml", ".yml", ".json")}
        return {file: text for file, text in texts.items() if "apiVersion" in text}

    def holding(self, *kinds: str) -> list[Path]:
        """The files that seem to, which is far quicker to tell than to parse them all."""
        pattern = re.compile(rf"""kind["']?: *["']?({"|".join(map(re.escape, kinds))})\b""")
        return [file for file, text in self.texts.items() if pattern.search(text)]

    def objects_in(self, file: Path) -> list[Json]:
        """Empty if it is no manifest, as much of a project's YAML is not."""
        if file not in self._parsed:
            try:
                self._parsed[file] = manifests.parse(self.texts[file], file)
            except HarnessError:
                self._parsed[file] = []
        return self._parsed[file]

    def is_patch(self, file: Path) -> bool:
        """Of a kustomization beside it."""
        text = text_of(file.with_name("kustomization.yaml"))
        sections = re.findall(r"^patch\w*:.*?(?=^\w|\Z)", text, re.MULTILINE | re.DOTALL)
        return any(re.search(rf"[\s/]{re.escape(file.name)}", section) for section in sections)

    def relative(self, path: Path) -> Path:
        return Path(os.path.relpath(path, self.root))

    def is_test(self, path: Path) -> bool:
        folder = path if path.is_dir() else path.parent
        return any(map(_TEST_WORDS.fullmatch, words_of(self.relative(folder))))

    def is_example(self, path: Path) -> bool:
        return not EXAMPLE_WORDS.isdisjoint(words_of(self.relative(path)))


def text_of(file: Path) -> str:
    try:
        if not file.is_file() or file.stat().st_size > _LARGEST_FILE:
            return ""
        content = file.read_bytes()
        return content.decode(json.detect_encoding(content), errors="replace")
    except OSError:
        return ""
