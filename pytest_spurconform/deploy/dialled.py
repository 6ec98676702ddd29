"""Tells which of the addresses and names that a component has dialled stand for simulated pods."""

import ipaddress
import re
from collections.abc import Iterable, Sequence

from pytest_spurconform.cluster import networks
from pytest_spurconform.kube.client import Json, name_of

# How Go and Java report a dial that failed.
_FAILED_DIAL = re.compile(r"(?:dial tcp|lookup|UnknownHostException:) (\w[\w.-]*\w(?::\d+)?)")


def in_log(log: str) -> list[str]:
    return _FAILED_DIAL.findall(log)


def describe(
    targets: Iterable[str], pods: Sequence[Json], services: Sequence[Json], own_pods: Sequence[Json]
) -> dict[str, str]:
    """By target, for those that lead to a simulated pod. `own_pods` are the components', which really run."""
    homes = {pod["metadata"]["namespace"] for pod in own_pods}
    services = [service for service in services if _is_for_others(service, own_pods)]
    described = {}
    for target in targets:
        host = target.partition(":")[0]
        address = _pod_address(host)
        pod = next((pod for pod in pods if address and pod["status"].get("podIP") == address), None)
        service = next((service for service in services if _is_known_as(service, host, homes)), None)
        if pod:
            described[target] = f"{target} (pod {_place(pod)})"
        elif service:
            described[target] = f"{target} (Service {_place(service)})"
        elif address:
            described[target] = target
    return described


def _pod_address(host: str) -> str | None:
    """A pod also has a name, such as 192-0-2-1.NAMESPACE.pod."""
    for text in (host, host.partition(".")[0].replace("-", ".")):
        try:
            address = ipaddress.ip_address(text)
        except ValueError:
            continue
        if any(address in ipaddress.ip_network(network) for network in networks.PODS):
            return text
    return None


def _is_known_as(service: Json, host: str, homes: set[str]) -> bool:
    if host == service["spec"].get("clusterIP"):
        return True
    namespace = service["metadata"]["namespace"]
    labels = host.partition(".svc.")[0].removesuffix(".svc").split(".")
    is_short_name = namespace in homes and labels[-1] == name_of(service) and len(labels) <= 2
    return is_short_name or labels[-2:] == [name_of(service), namespace]


def _is_for_others(service: Json, own_pods: Sequence[Json]) -> bool:
    selector = service["spec"].get("selector", {})
    neighbours = [pod for pod in own_pods if pod["metadata"]["namespace"] == service["metadata"]["namespace"]]
    return bool(selector) and not any(
        selector.items() <= pod["metadata"]["labels"].items() for pod in neighbours
    )


def _place(obj: Json) -> str:
    return f"{obj['metadata']['namespace']}/{name_of(obj)}"
