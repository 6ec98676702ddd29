"""A user's tests that show secrets in the ways that people do by accident."""

import base64
import json

import allure
import pytest

from pytest_spurconform import requirement


@pytest.fixture
def keys(deployment, kube):
    data = kube.resource("v1", "Secret").get("keys", deployment.namespace)["data"]
    return {name: base64.b64decode(value).decode() for name, value in data.items()}


@pytest.fixture
def broken(keys):
    raise KeyError({"tried": keys["key"]})


def test_plain(keys, deployment, judge, objects, record_property):
    objects.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}})
    deployment["operator"].start()
    judge.wait_for("the first line of the log", deployment["operator"].log)
    judge.expect("the key is there", lambda: keys["key"])
    record_property("used", keys["key"])
    with allure.step(f"logging in with {keys['key']}"):
        assert keys["key"] == "rotated"


def test_fixture_breaks(broken):
    assert broken


def test_gives_up(keys):
    pytest.xfail(f"{keys['key']} is too old")


@requirement("DB-1", source="https://example.com/issues/1")
def test_requirement(keys, judge):
    """The database is reached."""
    dsn = json.loads(keys["config.json"])["db"]["dsn"]
    judge.expect_that("it connects", False, f"{dsn} was refused; token: no such file")


@requirement("DB-2", source="https://example.com/issues/2")
def test_no_verdict(deployment):
    """The fault fires."""
    deployment["operator"].api.fail(verb="delete", resource="pods", code=500)
