"""Conformance suites and fault injection for Kubernetes operators. `__all__` is the public surface.

PYTEST_DONT_REWRITE: `spurconform run` imports this before pytest starts.
"""

import os
from importlib import import_module
from typing import Any

_HOMES = {
    "requirement": "testing.requirement",
    "HarnessError": "_base.errors",
    "Nonconformance": "_base.errors",
}
_HOMES |= dict.fromkeys(["SubstrateAdapter", "WorkerRecord"], "profiles.substrate.adapter")
_HOMES |= {"GrpcSubstrateAdapter": "profiles.substrate.wire"}
__all__ = list(_HOMES)

# A clone keeps suites/ and fixtures/ beside the package; this gives them the names they have in a wheel.
if not os.path.isdir(os.path.join(__path__[0], "suites")):  # noqa: PTH112, PTH118
    __path__.append(os.path.dirname(__path__[0]))  # noqa: PTH120


def __getattr__(name: str) -> Any:
    # Lazy, because the images import this package and hold neither pytest nor the harness.
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
