import pytest

from pytest_spurconform import Substrate

pytestmark = [pytest.mark.spur_scenario, pytest.mark.spur_profile("substrate")]


def test_worker_is_offered_with_its_latest_runtime(substrate: Substrate) -> None:
    [worker] = substrate.start_workers(1)
    substrate.expect_registered(worker)

    for bundle in ("first", "second"):
        substrate.give_runtimes(worker, bundle)
        substrate.expect_offered(worker, bundle)
