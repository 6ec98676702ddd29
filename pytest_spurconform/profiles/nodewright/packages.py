"""The entries of `spec.packages`."""

from pytest_spurconform.kube.client import Json
from pytest_spurconform.profiles.nodewright.workloads import IMAGE

VERSION = "1.0.0"


def package(*needs: str, interrupt: bool = False) -> Json:
    """One that depends on the packages named."""
    entry: Json = {"version": VERSION, "image": IMAGE}
    if needs:
        entry["dependsOn"] = dict.fromkeys(needs, VERSION)
    if interrupt:
        entry["interrupt"] = {"type": "reboot"}
    return entry
