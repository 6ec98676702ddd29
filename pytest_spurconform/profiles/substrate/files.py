"""sandbox-runtimes.json, as a node agent writes it and as it goes wrong."""

import json
from collections.abc import Mapping


def version(bundle: str) -> dict[str, str]:
    return {"architecture": "amd64", "sandbox_bundle_hash": bundle}


def good(sandbox_class: str, default: Mapping[str, str], **more: object) -> str:
    entry = {"sandboxClass": sandbox_class, "defaultRuntime": {"version": default}, **more}
    return json.dumps({"sandboxClasses": [entry]})


def bad(sandbox_class: str, *, with_unknown_field: bool = True) -> dict[str, str | None]:
    """By what is wrong with each. Neighbours differ in kind, since a worker need not log one problem twice."""
    usable = version("bad-file")
    whole = good(sandbox_class, usable)
    flawed: dict[str, str | None] = {
        "is empty": "",
        "is for another class": good("microvm" if sandbox_class == "gvisor" else "gvisor", usable),
        "is half written": whole[: len(whole) // 2],
        "has an empty version": good(sandbox_class, {}),
    }
    if with_unknown_field:
        flawed["has an unknown field"] = good(sandbox_class, usable, fromANewerNodeAgent=True)
    flawed["is missing"] = None  # last, so that it is a change which the worker can be seen to notice
    return flawed
