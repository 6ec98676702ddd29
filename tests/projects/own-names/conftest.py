import pytest


@pytest.fixture
def nodes():
    return ["mine"]


@pytest.fixture
def objects():
    return ["mine"]


@pytest.fixture
def judge():
    return "mine"


@pytest.fixture
def deployment():
    return "mine"


@pytest.fixture
def spur():
    return "mine"
