"""Reads a component's manifests, and finds the workload under test among them."""

import json
from collections.abc import Iterable
from pathlib import Path

import yaml

from pytest_spurconform._base import processes, tools
from pytest_spurconform._base.errors import HarnessError, unknown
from pytest_spurconform.cluster import provide
from pytest_spurconform.kube.client import Json, name_of
from pytest_spurconform.target.schema import ComponentSpec

CRD = "CustomResourceDefinition"
_WORKLOADS = ("Deployment", "StatefulSet")
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def parse(text: str | bytes, source: object) -> list[Json]:
    try:
        # Through JSON, so that YAML's dates become text and its anchors become copies.
        documents = json.loads(json.dumps(list(filter(None, yaml.load_all(text, _LOADER))), default=str))
    except (yaml.YAMLError, ValueError) as error:
        raise HarnessError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from None
    objects = []
    for document in documents:
        is_list = isinstance(document, dict) and isinstance(document.get("items"), list)
        for obj in document["items"] if is_list else [document]:
            if not (
                isinstance(obj, dict)
                and {"apiVersion", "kind"} <= obj.keys()
                and "name" in (obj.get("metadata") or {})
            ):
                raise HarnessError(f"{source} holds a document without apiVersion, kind and metadata.name")
            objects.append(obj)
    return objects


def read(paths: Iterable[Path]) -> list[Json]:
    objects = []
    for path in paths:
        if any((path / name).is_file() for name in _KUSTOMIZATIONS):
            objects += parse(processes.run([tools.find("kubectl"), "kustomize", path]), path)
            continue
        files = [file for file in sorted(path.glob("*")) if file.suffix in (".yaml", ".yml", ".json")]
        for file in files if path.is_dir() else [path]:
            objects += parse(file.read_bytes(), file)
    return objects


def of(component: ComponentSpec, namespace: str) -> list[Json]:
    objects = read(component.manifests)
    if chart := component.chart:
        helm = tools.find("helm")
        release = (
            component.chart_release or yaml.safe_load(processes.run([helm, "show", "chart", chart]))["name"]
        )
        flags = [f"--namespace={namespace}", *(f"--values={file}" for file in component.chart_values)]
        objects += parse(
            processes.run([helm, "template", release, chart, "--include-crds", "--no-hooks", *flags]), chart
        )
    return objects


def crds_of(name: str, component: ComponentSpec) -> list[Json]:
    if component.crds:
        found = read(component.crds)
    elif component.crd_command:
        argv = component.crd_command
        if component.image:  # the build under test is the image, whatever is on PATH
            argv = provide.command_in_image(component.image, argv)
        found = parse(processes.run(argv, timeout=120), " ".join(component.crd_command))
    else:
        return []
    if not (crds := [obj for obj in found if obj["kind"] == CRD]):
        raise HarnessError(
            f"the `crds` of component {name} hold no {CRD}; point them at the build's CRD files"
        )
    return crds


def split(name: str, component: ComponentSpec, objects: list[Json]) -> tuple[Json, list[Json]]:
    """The workload under test, and everything else."""
    workloads = {name_of(obj): obj for obj in objects if obj["kind"] in _WORKLOADS}
    if component.workload and component.workload not in workloads:
        raise unknown(f"workload of component {name}", component.workload, workloads)
    if not component.workload and len(workloads) > 1:
        raise HarnessError(
            f"component {name} has several workloads; set `workload` to one of {list(workloads)}"
        )
    if not workloads:
        account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}
        has_account = any((obj["kind"], name_of(obj)) == ("ServiceAccount", name) for obj in objects)
        return _plain_deployment(name), objects if has_account else [account, *objects]
    workload = workloads[component.workload or next(iter(workloads))]
    return workload, [obj for obj in objects if obj is not workload]


def container_of(name: str, component: ComponentSpec, pod_spec: Json) -> Json:
    containers: dict[str, Json] = {container["name"]: container for container in pod_spec["containers"]}
    if component.container and component.container not in containers:
        raise unknown(f"container of component {name}", component.container, containers)
    return containers[component.container or next(iter(containers))]


def _plain_deployment(name: str) -> Json:
    pod = {"serviceAccountName": name, "terminationGracePeriodSeconds": 10, "containers": [{"name": name}]}
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}
