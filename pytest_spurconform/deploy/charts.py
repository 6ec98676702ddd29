"""What `helm install` or `helm upgrade` would put into a cluster."""

from pathlib import Path
from typing import Literal

from pytest_spurconform._base import processes, tools
from pytest_spurconform.deploy import chart_copy, kubernetes_yaml, manifests
from pytest_spurconform.deploy.served_apis import ServedApis
from pytest_spurconform.kube.client import Json, name_of
from pytest_spurconform.target.schema import ComponentSpec

Action = Literal["install", "upgrade"]
INSTALL_ONLY = "spurconform.io/install-only"  # marks, for an upgrade, what is in a chart's `crds` folder


def render(
    chart: Path, component: ComponentSpec, namespace: str, apis: ServedApis, action: Action = "install"
) -> list[Json]:
    """In Helm's order: its first hooks, the chart's objects, its last hooks."""
    api_versions = list(apis.kinds)
    api_versions += [f"{api_version}/{kind}" for api_version, kinds in apis.kinds.items() for kind in kinds]
    flags = [f"--namespace={namespace}", f"--kube-version={apis.version}"]
    flags += [f"--values={file}" for file in component.chart_values]
    flags += [f"--api-versions={api_version}" for api_version in api_versions]
    flags += ["--is-upgrade"] if action == "upgrade" else []
    with processes.scratch_folder() as folder:
        copy = folder / "chart"
        chart_copy.make(chart, copy, api_versions)
        release = (
            component.chart_release
            or kubernetes_yaml.load_all(_helm("show", "chart", copy), chart)[0]["name"]
        )
        objects = manifests.parse(_helm("template", release, copy, "--include-crds", *flags), chart)
        if action == "upgrade":
            _mark_install_only(objects, manifests.parse(_helm("template", release, copy, *flags), chart))
    hooks = sorted(filter(hook_events, objects), key=lambda hook: (_weight(hook), name_of(hook)))
    return [
        *(hook for hook in hooks if f"pre-{action}" in hook_events(hook)),
        *(obj for obj in objects if not hook_events(obj)),
        *(hook for hook in hooks if f"post-{action}" in hook_events(hook)),
    ]


def outlives_its_chart(obj: Json) -> bool:
    """Whether it stays when an upgrade drops it. A CRD or a Namespace would take the test's objects along."""
    is_kept = manifests.annotation(obj, "helm.sh/resource-policy") == "keep"
    return is_kept or bool(hook_events(obj)) or obj["kind"] in (manifests.CRD, "Namespace")


def hook_events(obj: Json) -> list[str]:
    return manifests.annotation(obj, "helm.sh/hook").replace(",", " ").split()


def is_hook_to_run(obj: Json) -> bool:
    return obj["kind"] in ("Job", "Pod") and bool(hook_events(obj))


def _weight(hook: Json) -> int:
    try:
        return int(manifests.annotation(hook, "helm.sh/hook-weight"))
    except ValueError:
        return 0  # as Helm does


def _mark_install_only(objects: list[Json], templated: list[Json]) -> None:
    titles = set(map(manifests.title_of, templated))
    for obj in objects:
        if manifests.title_of(obj) not in titles:
            obj["metadata"].setdefault("annotations", {})[INSTALL_ONLY] = "true"


def _helm(*arguments: str | Path) -> str:
    return processes.run([tools.find("helm"), *arguments], timeout=manifests.RENDER_SECONDS)
