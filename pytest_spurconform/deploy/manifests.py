"""Reads Kubernetes objects from files, folders, kustomizations and commands."""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pytest_spurconform._base import processes, tools
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster import provide
from pytest_spurconform.deploy import kubernetes_yaml, olm
from pytest_spurconform.kube.client import Json, name_of
from pytest_spurconform.target.schema import ComponentSpec

CRD = "CustomResourceDefinition"
WORKLOADS = ("Deployment", "StatefulSet")
WEBHOOKS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
MAX_BYTES = 32_000_000
RENDER_SECONDS = 120
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
# The kinds that the harness looks into. To the API server an empty field of these is an absent one.
_INSPECTED = (*WORKLOADS, *WEBHOOKS, "APIService", "Service", "Job", "Pod", "Certificate")
_TEXT_MAPS = ("labels", "annotations", "matchLabels", "nodeSelector")


def group_of(obj: Json) -> str:
    return str(obj["apiVersion"].rpartition("/")[0])


def title_of(obj: Json) -> str:
    """As `omit` names it."""
    return f"{obj['kind']}/{name_of(obj)}"


def annotation(obj: Json, key: str) -> str:
    return str(obj["metadata"].get("annotations", {}).get(key, ""))


def pod_spec_of(obj: Json) -> Json:
    """Of a Pod, or of what makes pods from a template."""
    spec: Json = obj.get("spec", {})
    return spec if obj["kind"] == "Pod" else spec.get("template", {}).get("spec", {})


def parse(text: str | bytes, source: object) -> list[Json]:
    if len(text) > MAX_BYTES:
        raise HarnessError(
            f"{source} is over {MAX_BYTES // 10**6} MB, too large for manifests; check the path"
        )
    try:
        return list(_objects(kubernetes_yaml.load_all(text, source), source))
    except RecursionError as error:
        raise HarnessError(f"{source} is nested too deeply; check the path") from error


def read(paths: Iterable[Path]) -> list[Json]:
    """An OLM bundle gives what it installs."""
    objects: list[Json] = []
    for source, found in _sources_read(paths):
        objects += _objects(olm.installed(found), source)
    return objects


def read_samples(paths: Iterable[Path]) -> list[Json]:
    """An OLM bundle gives its examples."""
    objects = []
    for source, found in _sources_read(paths):
        versions = list(filter(olm.is_csv, found))
        objects += [] if versions else found
        for csv in versions:
            examples = kubernetes_yaml.load_all(annotation(csv, olm.EXAMPLES) or "[]", source)
            objects += _objects([{"items": one} for one in examples], f"{olm.EXAMPLES} in {source}")
    return objects


def _sources_read(paths: Iterable[Path]) -> Iterator[tuple[Path, list[Json]]]:
    for path in paths:
        for source in sources_in(path):
            bundle = None if is_kustomization(source) else olm.folder_of(source)
            parts = _files_in(bundle) if bundle else [source]
            yield source, [obj for part in parts for obj in parse(_text_of(part), part)]


def is_kustomization(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _KUSTOMIZATIONS)


def sources_in(path: Path) -> list[Path]:
    """Files, or the folder of a kustomization or an OLM bundle."""
    if path.name in _KUSTOMIZATIONS:
        return [path.parent]
    if not path.is_dir() or is_kustomization(path) or olm.folder_of(path):
        return [path]
    return _files_in(path)


def _files_in(folder: Path) -> list[Path]:
    files = [file for file in sorted(folder.iterdir()) if file.is_file()]
    return [file for file in files if file.suffix in (".yaml", ".yml", ".json")]


def crds_of(name: str, component: ComponentSpec) -> list[Json]:
    if component.crds:
        found = read(component.crds)
    elif component.crd_command:
        argv = component.crd_command
        if component.image:  # the build under test is the image, whatever is on PATH
            argv = provide.command_in_image(component.image, argv)
        found = parse(processes.run(argv, timeout=RENDER_SECONDS), " ".join(component.crd_command))
    else:
        return []
    crds = [obj for obj in found if obj["kind"] == CRD]
    if not crds:
        raise HarnessError(
            f"the `crds` of component {name} hold no {CRD}; point them at the build's CRD files"
        )
    return crds


def _text_of(source: Path) -> str | bytes:
    if source.is_dir():
        return _kustomized(source)
    try:
        with source.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise HarnessError(f"cannot read {source}: {error.strerror}") from error


def _kustomized(folder: Path) -> str:
    # A project pins its kustomize, and the one in today's kubectl refuses some older files.
    own = shutil.which("kustomize")
    renderer = [own, "build"] if own else [str(tools.find("kubectl")), "kustomize"]
    try:
        return processes.run([*renderer, folder], timeout=RENDER_SECONDS)
    except HarnessError as error:
        raise HarnessError(
            f"{error}\nIf it is written for another kustomize, put that one on PATH, or name what it renders."
        ) from error


def _objects(documents: list[Any], source: object) -> Iterator[Json]:
    for document in filter(None, documents):
        if _is_list(document):
            yield from _objects(document["items"] or [], source)
        elif not _is_object(document):
            raise HarnessError(
                f"{source} holds a document without apiVersion, kind and metadata.name as text"
            )
        elif document["kind"] in _INSPECTED:
            yield _without_empty_fields(document)
        else:
            yield document | {"metadata": _without_empty_fields(document["metadata"])}


def _is_list(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("items", ""), list | None)


def _is_object(document: Any) -> bool:
    if not (isinstance(document, dict) and isinstance(document.get("metadata"), dict)):
        return False
    identity = [document.get("apiVersion"), document.get("kind"), document["metadata"].get("name")]
    return all(part and isinstance(part, str) for part in identity)


def _without_empty_fields(value: Any, field: str = "") -> Any:
    if isinstance(value, list):
        return [_without_empty_fields(item) for item in value]
    if not isinstance(value, dict):
        return value
    if field in _TEXT_MAPS:
        return {key: "" if text is None else text for key, text in value.items()}
    present = {key: item for key, item in value.items() if item is not None}
    if present.get("namespace") == "":
        del present["namespace"]
    return {key: _without_empty_fields(item, key) for key, item in present.items()}
