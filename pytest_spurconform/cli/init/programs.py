"""The program on this machine that stands in for a container's entry point."""

import glob
import json
import os
import platform
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from pytest_spurconform.cli.init.project import Project, nearness, text_of, words_of
from pytest_spurconform.kube.client import Json

_BUILD_FOLDERS = (
    "bin",
    "_bin",
    "build",
    "build/bin",
    "build/_output/bin",
    "_output/bin",
    "dist",
    "out",
    "target/release",
    "target/debug",
    ".",
)
_ARCHITECTURE = "amd64" if platform.machine() == "x86_64" else "arm64"
_IMAGE_WORDS = {
    "dockerfile",
    "containerfile",
    "docker",
    "build",
    "image",
    "images",
    "cmd",
    "operator",
    "controller",
    "manager",
}
_RUNTIMES = re.compile(r"python[\d.]*|kopf|node|java|ruby|dotnet|(ansible|helm|shell)-operator")
_WRAPPERS = ("tini", "dumb-init", "catatonit", "exec", "--")
_INSTRUCTION = re.compile(r"^\s*(FROM|ENTRYPOINT|CMD|COPY)\s+(.*)", re.MULTILINE | re.IGNORECASE)
_WATCHES = "watches.yaml"
_MADE = re.compile(r"-o[ =]+(?:\./)?([\w./-]+)")


@dataclass(frozen=True)
class Program:
    binary: Path | str | None
    """A file, which may not be built yet, or a name to look up on PATH."""
    arguments: list[Path | str]
    files: Sequence[Path] = ()


class Programs:
    def __init__(self, project: Project, install: Path) -> None:
        self._project = project
        self._install = install
        # In a monorepo, the operator's own folder is among these.
        self._homes = [
            folder for folder in [install, *install.parents] if folder.is_relative_to(project.root)
        ]
        self._homes = self._homes or [project.root]

    def of(self, container: Json, name: str, *, is_main: bool) -> Program:
        """The manifest's own `command` and `args` follow the program in a run, so they are not repeated."""
        words = [str(word) for word in container.get("command", [])[:1]]
        if is_main and not words and (program_of_the_sdk := self._of_the_sdk()):
            return program_of_the_sdk
        if is_main and not words:
            entry_point, default_arguments = self._started_with()
            words = entry_point + ([] if container.get("args") else default_arguments)
        while words and PurePosixPath(words[0]).name in _WRAPPERS:
            words = words[1:]
        program = PurePosixPath(words[0]).name if words else ""
        if "entrypoint" in program:  # a script that expects the image's folders
            program, words = "", []
        arguments = [self._source(word) for word in words[1:]]
        if _RUNTIMES.fullmatch(program):
            return Program(program, arguments)
        image = re.split("[:@]", str(container.get("image", "")).rpartition("/")[2])[0]
        names = [program, name, image, image.rpartition("-")[2], container.get("name", "")]
        names += ["manager", self._project.root.name] if is_main else []
        return Program(self._binary([name for name in names if name not in ("", ".", "..")]), arguments)

    def _of_the_sdk(self) -> Program | None:
        """A Helm or Ansible operator is a ready-made program, which reads its files where it starts."""
        home = self._dockerfile.parent if self._dockerfile else self._project.root
        copies = [words for name, words in self._last_stage() if name == "COPY"]
        sources = [home / word for words in copies if "--from" not in " ".join(words) for word in words[:-1]]
        if home / _WATCHES not in sources:
            return None
        name = "helm-operator" if "chart:" in text_of(home / _WATCHES) else "ansible-operator"
        files = [path for path in dict.fromkeys(sources) if path.exists() and path != home]
        return Program(name, ["run", f"--watches-file=./{_WATCHES}"], files)

    def _binary(self, names: list[str]) -> Path | None:
        """The newest build, or else where the Makefile will put one."""
        # In a monorepo, the charts may be in one folder and the program in another.
        siblings = [file.parent for file in self._project.files if file.name == "PROJECT"]
        homes = self._homes + (siblings if len(siblings) == 1 else [])
        for name in names:
            folders = [home / folder for home in homes for folder in _BUILD_FOLDERS]
            patterns = (glob.escape(name), f"{glob.escape(name)}[-_]*{_ARCHITECTURE}")
            places = [file for folder in folders for pattern in patterns for file in folder.glob(pattern)]
            if built := [file for file in places if file.is_file() and os.access(file, os.X_OK)]:
                return max(built, key=lambda file: file.stat().st_mtime)
        made = [home / path for home in homes for path in _MADE.findall(text_of(home / "Makefile"))]
        return next((file for name in names for file in made if file.name == name), None)

    def _source(self, word: str) -> Path | str:
        """The project's file that the image has at this path, if it is one."""
        parts = PurePosixPath(word).parts
        if word.startswith("-") or not PurePosixPath(word).suffix:
            return word
        for start in range(len(parts)):
            tail = parts[start:]
            found = [file for file in self._project.files if file.parts[-len(tail) :] == tail]
            if found:
                return max(found, key=lambda file: nearness(file, self._install))
        return word

    @cached_property
    def _dockerfile(self) -> Path | None:
        """The nearest to the install, or else one in a folder whose name tells of no other program."""
        project = self._project
        files = []
        for file in project.files:
            words = set(words_of(project.relative(file)))
            if not words.isdisjoint(("dockerfile", "containerfile")):
                is_beside = file.parent in self._homes and words_of(file.name)[1:] in ([], ["operator"])
                if (is_beside and "bundle" not in words) or words <= _IMAGE_WORDS | set(
                    words_of(project.root.name)
                ):
                    files.append(file)
        return max(
            files, key=lambda file: (file.parent in self._homes, nearness(file, self._install)), default=None
        )

    def _started_with(self) -> tuple[list[str], list[str]]:
        found = dict(self._last_stage())
        return found.get("ENTRYPOINT", []), found.get("CMD", [])

    def _last_stage(self) -> list[tuple[str, list[str]]]:
        found: list[tuple[str, list[str]]] = []
        dockerfile = text_of(self._dockerfile) if self._dockerfile else ""
        for instruction, text in _INSTRUCTION.findall(re.sub(r"\\\s*\n", " ", dockerfile)):
            found = [] if instruction.upper() == "FROM" else [*found, (instruction.upper(), _words(text))]
        return found


def _words(text: str) -> list[str]:
    try:
        words = list(map(str, json.loads(text))) if text.startswith("[") else shlex.split(text)
        is_script = len(words) == 3 and words[0].endswith("sh") and words[1] == "-c"
        return shlex.split(words[2]) if is_script else words
    except ValueError:
        return []
