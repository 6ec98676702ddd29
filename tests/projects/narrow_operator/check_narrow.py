import pytest

from pytest_spurconform import requirement


@pytest.fixture
def create(components, objects):
    operator = components["operator"]
    operator.wait("a watch", lambda: operator.api.watches(resource="configmaps"))
    return lambda **metadata: objects.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})


def test_elsewhere(create, judge):
    create(name="mine")
    judge.expect_that("a miracle", False, "none")


def test_at_home(create, components, judge):
    create(name="mine", namespace=components.namespace)
    judge.wait_for("the operator to see it", lambda: "saw mine" in components["operator"].log())
    judge.expect_that("a miracle", False, "none")


@requirement("NARROW-1", source="here")
def test_requirement(create, judge):
    """Fails as the first does."""
    create(name="mine")
    judge.expect_that("a miracle", False, "none")
