"""A build that recovers by exiting has not recovered."""

import contextlib
from collections.abc import Iterator

from pytest_spurconform._base.errors import Nonconformance
from pytest_spurconform.deploy.component import Component
from pytest_spurconform.testing.trial import Trial


@contextlib.contextmanager
def expect_no_restart(trial: Trial, component: Component, what: str) -> Iterator[None]:
    """Where the block fails and the process has ended too, the exit is given as the cause."""
    replica = component.replica
    restarts = replica.restarts

    def has_exited() -> bool:
        trial.deployment.pods.catch_up(trial.judge.timings["reaction"].seconds)
        return replica.restarts > restarts or replica.is_leaving or not replica.is_running

    def judge(has_exited: bool) -> None:
        trial.judge.expect_that(what, not has_exited, f"the {component.name} exited")

    try:
        yield
    except Nonconformance:
        if has_exited():
            judge(has_exited=True)
        raise
    judge(has_exited())
