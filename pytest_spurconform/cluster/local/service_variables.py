"""The variables in which a kubelet tells a container of the Services in its namespace."""

from collections.abc import Iterable

from pytest_spurconform.kube.client import Json, name_of


def of(services: Iterable[Json]) -> dict[str, str]:
    env: dict[str, str] = {}
    for service in services:
        if service["spec"].get("clusterIP", "None") != "None":
            prefix = _spelled(name_of(service))
            env |= {f"{prefix}_{name}": value for name, value in _variables(service["spec"]).items()}
    return env


def _variables(spec: Json) -> dict[str, str]:
    host = spec["clusterIP"]
    env = {"SERVICE_HOST": host, "SERVICE_PORT": str(spec["ports"][0]["port"])}
    for port in spec["ports"]:
        number = str(port["port"])
        protocol = port["protocol"].lower()
        url = f"{protocol}://{host}:{number}"
        link = f"PORT_{number}_{port['protocol']}"
        env.setdefault("PORT", url)
        env |= {link: url, f"{link}_PROTO": protocol, f"{link}_PORT": number, f"{link}_ADDR": host}
        if "name" in port:
            env[f"SERVICE_PORT_{_spelled(port['name'])}"] = number
    return env


def _spelled(name: str) -> str:
    return name.upper().replace("-", "_")
