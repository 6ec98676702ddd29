"""Stand-ins for `kindest/node` and `python:3.12-slim`, built from packages where no registry is in reach."""

from pytest_spurconform.cluster.kind.airgap.node import build_node_image
from pytest_spurconform.cluster.kind.airgap.python import build_python_base

__all__ = ["build_node_image", "build_python_base"]
