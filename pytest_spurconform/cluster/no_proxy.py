"""Keeps a component's traffic to its sidecar away from any HTTP proxy that the component is given."""

from pytest_spurconform.kube.client import Json
from pytest_spurconform.proxy import SERVICE_NAMES

_NAMES = ("NO_PROXY", "no_proxy")  # clients differ on which one wins
_LOOPBACK = ("localhost", "127.0.0.1", "127.0.0.0/8", "::1")


def add_loopback(container: Json, sidecar_host: str) -> None:
    """Extends the container's NO_PROXY. The sidecar is named too, since not every client reads a CIDR."""
    env = container.setdefault("env", [])
    given = {variable["name"]: variable for variable in env if variable["name"] in _NAMES}
    if any(variable.get("value") == "*" for variable in given.values()):
        return  # in a list, some clients would no longer take it for "everything"
    hosts = []
    for name in _NAMES:
        if name in given:
            # Its value may be known only in the pod, and a patch cannot tell two entries of one name apart.
            given[name]["name"] = f"SPURCONFORM_GIVEN_{name}"
            hosts.append(f"$(SPURCONFORM_GIVEN_{name})")
        elif container.get("envFrom"):
            hosts.append(f"$({name})")  # if no source has it, this stays as it is and matches no host
    value = ",".join(dict.fromkeys([*hosts, *_LOOPBACK, sidecar_host, *SERVICE_NAMES]))
    env.append({"name": "NO_PROXY", "value": value})
    env.append({"name": "no_proxy", "value": "$(NO_PROXY)"})
