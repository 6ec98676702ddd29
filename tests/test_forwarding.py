from types import SimpleNamespace

import pytest

from pytest_spurconform.profiles.forwarding import Forwarding, moved_to


class Driver(Forwarding):
    _moved = moved_to("jobs", "count") | {"apply_job": "jobs.apply"}

    def __init__(self):
        self.jobs = SimpleNamespace(count=1, apply=lambda: "applied", cancel=lambda: None)


def test_released_names_follow_their_new_place():
    driver = Driver()
    driver.jobs.count = 2

    assert driver.count == 2
    assert driver.apply_job() == "applied"


def test_other_names_are_not_forwarded():
    with pytest.raises(AttributeError, match="'Driver' object has no attribute 'cancel'"):
        Driver().cancel()
