"""What a scenario can do. Each action is a function of a copy of the samples, and is known by its name."""

from pytest_spurconform.profiles.operator.actions import children, outages, pods, user, waits, writers
from pytest_spurconform.profiles.operator.actions.registry import ACTIONS

__all__ = ["ACTIONS", "children", "outages", "pods", "user", "waits", "writers"]
