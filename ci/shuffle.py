"""A pytest plugin for the soak: runs the tests in the order that SOAK_SEED gives."""

import os
import random

import pytest


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    random.Random(os.environ["SOAK_SEED"]).shuffle(items)
