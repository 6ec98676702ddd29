"""What `helm install` would put into a cluster."""

from pathlib import Path

from pytest_spurconform._base import processes, tools
from pytest_spurconform.deploy import kubernetes_yaml, manifests
from pytest_spurconform.deploy.served_apis import ServedApis
from pytest_spurconform.kube.client import Json, name_of
from pytest_spurconform.target.schema import ComponentSpec


def render(chart: Path, component: ComponentSpec, namespace: str, apis: ServedApis) -> list[Json]:
    """In the order of an install: its first hooks, the chart's objects, its last hooks."""
    flags = ["--include-crds", f"--namespace={namespace}", f"--kube-version={apis.version}"]
    flags += [f"--values={file}" for file in component.chart_values]
    for api_version, kinds in apis.kinds.items():
        flags.append(f"--api-versions={api_version}")
        flags += [f"--api-versions={api_version}/{kind}" for kind in kinds]
    release = (
        component.chart_release or kubernetes_yaml.load_all(_helm("show", "chart", chart), chart)[0]["name"]
    )
    objects = manifests.parse(_helm("template", release, chart, *flags), chart)
    hooks = sorted(filter(hook_events, objects), key=lambda hook: (_weight(hook), name_of(hook)))
    return [
        *(hook for hook in hooks if "pre-install" in hook_events(hook)),
        *(obj for obj in objects if not hook_events(obj)),
        *(hook for hook in hooks if "post-install" in hook_events(hook)),
    ]


def hook_events(obj: Json) -> list[str]:
    return manifests.annotation(obj, "helm.sh/hook").replace(",", " ").split()


def is_hook_to_run(obj: Json) -> bool:
    return obj["kind"] in ("Job", "Pod") and bool(hook_events(obj))


def _weight(hook: Json) -> int:
    try:
        return int(manifests.annotation(hook, "helm.sh/hook-weight"))
    except ValueError:
        return 0  # as Helm does


def _helm(*arguments: str | Path) -> str:
    return processes.run([tools.find("helm"), *arguments], timeout=manifests.RENDER_SECONDS)
