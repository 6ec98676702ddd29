"""Takes one context out of a kubeconfig."""

from pathlib import Path

import yaml

from pytest_spurconform._base.errors import unknown
from pytest_spurconform.kube.client import Json

_FILES = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


def only_context(path: Path, name: str | None) -> str:
    """A kubeconfig that works from any folder, and holds no credentials of the other contexts."""
    whole = yaml.safe_load(path.read_bytes())
    name = name or whole["current-context"]
    context = _entry(whole, "context", name)
    cluster = _entry(whole, "cluster", context["context"]["cluster"])
    _make_paths_absolute(cluster["cluster"], path.parent)
    users = [user for user in whole.get("users") or [] if user["name"] == context["context"].get("user")]
    for user in users:
        _make_paths_absolute(user.get("user") or {}, path.parent)
    return yaml.safe_dump(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "contexts": [context],
            "clusters": [cluster],
            "users": users,
        }
    )


def _entry(whole: Json, section: str, name: str) -> Json:
    entries: dict[str, Json] = {entry["name"]: entry for entry in whole.get(f"{section}s") or []}
    if name not in entries:
        raise unknown(f"kubeconfig {section}", name, entries)
    return entries[name]


def _make_paths_absolute(settings: Json, folder: Path) -> None:
    for key in _FILES:
        if settings.get(key):
            settings[key] = str(folder / settings[key])
    plugin = settings.get("exec") or {}
    if "/" in plugin.get("command", ""):  # a bare name is looked up on PATH
        plugin["command"] = str(folder / plugin["command"])
