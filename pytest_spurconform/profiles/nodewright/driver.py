"""NodeWright's vocabulary. It serves Skyhook, whose stages are Pods, and NodeWright, whose stages are Jobs."""

from pytest_spurconform.profiles.nodewright.blocked import BlockedCondition
from pytest_spurconform.profiles.nodewright.progress import Progress
from pytest_spurconform.profiles.nodewright.warnings import Warnings


class NodeWright(Progress, BlockedCondition, Warnings):
    """One test's custom resource: `apply()` makes it, and the other calls are about it."""
