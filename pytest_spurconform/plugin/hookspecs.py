"""Hooks for a user's conftest.py. Unlike its fixtures, they also reach suites that lie in another folder."""

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pytest_spurconform.deploy.deployment import Deployment
    from pytest_spurconform.profiles.substrate.adapter import SubstrateAdapter


@pytest.hookspec(firstresult=True)
def pytest_spurconform_substrate_adapter(deployment: "Deployment") -> "SubstrateAdapter | None":
    """Returns the adapter through which one test reaches the build, or None for the reference's.

    It is not asked when the target is the reference itself.
    """
