"""What a component says about itself to the API server."""

import re

from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import ApiCall


def client_version(history: History) -> str | None:
    """The version in its User-Agent, as in `kube-scheduler/v1.34.3`."""
    for call in reversed(history.of(ApiCall)):
        if found := re.match(r"[^/]+/([\w.+-]+)", call.facts.get("agent", "")):
            return found[1]
    return None
