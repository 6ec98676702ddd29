"""What was tested: which build each component was, and a fingerprint of the whole."""

import hashlib
import importlib.util
import json
import os
import shlex
import shutil
import sys
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster import provide
from pytest_spurconform.deploy import manifests
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.kube.client import Json, containers_of
from pytest_spurconform.profiles import registry
from pytest_spurconform.report.model import ComponentOrigin
from pytest_spurconform.run.config import RunConfig
from pytest_spurconform.target import variables
from pytest_spurconform.target.schema import ComponentSpec, ProfileSpec, Target


def origins(target: Target, profile: str, deployment: Deployment | None = None) -> list[ComponentOrigin]:
    found = []
    for name, spec in target.profiles[profile].components.items():
        origin = ComponentOrigin(
            name=name, origin="reference" if spec.is_borrowed else target.implementation.project
        )
        component = deployment.components.get(name) if deployment else None
        replicas = component.replicas if component else []
        if component and replicas:
            runtime = component.context.runtime
            origin.artifact, origin.digest = runtime.identify(replicas[0].pod, component.container)
        found.append(origin)
    return found


def fingerprint(run: RunConfig, profiles: Sequence[str] = ()) -> str:
    """Of the content of what is tested, wherever its files lie. By default, of all the chosen profiles."""
    names = profiles or run.profiles
    facts = {
        "suite": version("pytest-spurconform"),
        "implementation": run.target.implementation.model_dump(),
        "ignored": run.target.ignored_fields,
        "timings": [run.scale, *map(run.timing_overrides, names)],
        "command": _words(shlex.split(run.options.command or ""), is_command=True),
        "profiles": {name: _profile(run, name, run.target.profiles[name]) for name in names},
    }
    content = json.dumps(facts, sort_keys=True, default=str).encode()
    # A slow hash, since the content may hold a password and the result is published.
    return hashlib.scrypt(content, salt=b"spurconform", n=1 << 14, r=8, p=1, dklen=12).hex()


def _profile(run: RunConfig, name: str, spec: ProfileSpec) -> Json:
    facts = _fields(spec)
    facts["components"] = {key: _component(run, part) for key, part in spec.components.items()}
    if spec.upgrades_from:
        try:
            older = registry.target_loader().load(str(spec.upgrades_from)).profiles.get(name)
        except HarnessError:  # the requirement that needs it says why
            older = None
        facts["upgrades_from"] = older and [_component(run, part) for part in older.components.values()]
    return facts


def _component(run: RunConfig, spec: ComponentSpec) -> Json:
    facts = _fields(spec)
    facts["command"] = _words(spec.command, is_command=True)
    facts["crd_command"] = _words(spec.crd_command, is_command=True)
    facts["args"] = spec.args and _words(spec.args)
    facts["extra_args"] = _words(spec.extra_args)
    images = [spec.image] if spec.image else []
    for obj in facts["manifests"]:
        if obj["kind"] in manifests.WORKLOADS and not (spec.image or spec.is_borrowed):
            images += [one.get("image", "") for one in containers_of(manifests.pod_spec_of(obj))]
    facts["images"] = [provide.image_digest(run.options, image) for image in images]
    return facts


def _fields(spec: ProfileSpec | ComponentSpec) -> Json:
    facts: Json = variables.map_text(spec.model_dump(exclude={"from_", "components"}), _portable)
    for key, value in spec:
        if key in ("manifests", "crds", "samples", "edits"):
            facts[key] = [obj for path in value for obj in _objects(path)]
        elif key in ("chart_values", "files"):
            facts[key] = list(map(_content, value))
        elif isinstance(value, Path):
            facts[key] = _content(value)
    return facts


def _objects(path: Path) -> list[Json]:
    """As they are installed, since a kustomization draws on other folders."""
    try:
        return manifests.read([path])
    except HarnessError:  # each test reports it
        return []


def _words(words: Sequence[str], *, is_command: bool = False) -> list[Any]:
    found: list[Any] = []
    for before, word in zip([None, *words], words, strict=False):
        path = Path((shutil.which(word) or word) if is_command and before is None else word)
        if word == sys.executable:
            found.append("python")
        elif before == "-m" and words[0] == sys.executable:
            found.append([word, _module(word)])
        elif (is_command or path.is_absolute()) and os.path.isfile(path):  # noqa: PTH113
            modules = path.parent.glob("*.py") if path.suffix == ".py" else []  # which a script may import
            found.append([_content(path), _contents(modules)])
        else:
            found.append(_portable(word))
    return found


def _module(name: str) -> list[str]:
    package = name.partition(".")[0]
    spec = importlib.util.find_spec(package) if package.isidentifier() else None
    if spec is None or package == "pytest_spurconform":
        return []
    files = [file for folder in spec.submodule_search_locations or [] for file in Path(folder).rglob("*.py")]
    return _contents(files or [Path(spec.origin or "")])


def _portable(text: str) -> str:
    for folder in (Path.cwd(), Path.home()):
        text = text.replace(f"{folder}/", "./")
    return text


def _contents(files: Iterable[Path]) -> list[str]:
    return [_content(file) for file in sorted(files) if file.is_file()]


def _content(path: Path) -> str:
    if path.is_dir():
        return " ".join(_contents(file for file in path.rglob("*") if ".git" not in file.parts))
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:  # whatever needs the file says why
        return "unreadable"
