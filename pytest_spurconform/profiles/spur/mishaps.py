"""Passing faults in the operator's traffic, from which it must recover by itself."""

import contextlib
from collections.abc import Iterator
from typing import Literal

from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.faults.rules import Rule
from pytest_spurconform.kube.client import Json
from pytest_spurconform.profiles.spur.jobs import SpurJobs
from pytest_spurconform.testing.trial import Trial

_NOT_RETRIED = 500  # a client library may itself repeat a request after 503, which would hide the fault


class Mishaps:
    """Each has happened by the end of its block."""

    def __init__(self, trial: Trial, jobs: SpurJobs) -> None:
        self._jobs = jobs
        self._judge = trial.judge
        self._operator = trial.deployment["operator"]
        self._api = self._operator.api
        self._grpc = self._operator.grpc

    def time_to_recover(self, timing: str = "reaction", *, failures: int = 1) -> Deadline:
        """The operator's pause after each failure, and that timing for the try that succeeds."""
        pause = self._judge.timings["retry"]
        return (pause if failures == 1 else pause * failures) + self._judge.timings[timing]

    def failed_call(
        self, method: str, *, asked_by: str = "SPUR-12"
    ) -> contextlib.AbstractContextManager[None]:
        """The controller is unavailable for the next such call, which the requirement `asked_by` demands."""
        rule = self._grpc.fail(method, route="controller", code="UNAVAILABLE", times=1, must_fire=False)
        return self._until_fired(rule, asked_by)

    @contextlib.contextmanager
    def failing_cancels(self, spurjob: Json) -> Iterator[Rule]:
        """Deletes the SpurJob, and fails each cancel from before the block until its end."""
        with self._grpc.fail("CancelJob", route="controller", code="UNAVAILABLE", must_fire=False) as rule:
            self._jobs.delete(spurjob)
            self._wait_until_fired(rule)
            yield rule

    def lost_reply(self, method: str) -> contextlib.AbstractContextManager[None]:
        return self._until_fired(self._grpc.drop(method, reply=True, times=1, must_fire=False))

    def failed_status_write(self, state: str) -> contextlib.AbstractContextManager[None]:
        """The first write of that state fails. A build may well repeat the state before it."""
        rule = self._api.fail(
            _NOT_RETRIED,
            resource="spurjobs",
            subresource="status",
            containing=f'"{state}"',
            times=1,
            must_fire=False,
        )
        return self._until_fired(rule)

    @contextlib.contextmanager
    def failed_pod_clean_up(self) -> Iterator[None]:
        """One list of Pods fails, and one deletion. A build may need only one of the two."""
        rules = [
            self._api.fail(_NOT_RETRIED, verb="list", resource="pods", times=1, must_fire=False),
            self._api.fail(
                _NOT_RETRIED, verb=["delete", "deletecollection"], resource="pods", times=1, must_fire=False
            ),
        ]
        yield
        with self._judge.prerequisite("SPUR-12"):
            self._judge.wait_for("a list or a deletion of Pods", lambda: any(rule.fired for rule in rules))
        for rule in rules:
            if rule.fired:
                self._judge.fault(rule.description, rule.proof)

    @contextlib.contextmanager
    def broken_watch(self, resource: str, how: Literal["cut", "expired"]) -> Iterator[None]:
        """The operator hears nothing of what the block does to that resource."""
        with self._judge.prerequisite("SPUR-1" if resource == "nodes" else "SPUR-12"):
            self._judge.wait_for(f"a watch of {resource}", lambda: self._api.watches(resource=resource))
        api = self._api
        rule = api.cut(verb="watch", resource=resource) if how == "cut" else api.gap(resource=resource)
        with rule:
            yield
            rule.wait_until_fired()

    @contextlib.contextmanager
    def crash_before_status_write(self) -> Iterator[None]:
        hold = self._api.hold(resource="spurjobs", subresource="status", times=1, must_fire=False)
        with self._until_fired(hold):
            yield
        self._operator.replica.restart()
        hold.drop()
        self._operator.wait_until_ready()

    @contextlib.contextmanager
    def stale_after_submission(self) -> Iterator[None]:
        """From its SubmitJob on, the operator's cache shows none of its own writes to SpurJobs."""
        with self._grpc.hold("SubmitJob", times=1, must_fire=False) as hold:
            yield
            with self._judge.prerequisite("SPUR-12"):
                hold.wait_until_fired()
            freeze = self._api.freeze(resource="spurjobs", must_fire=False)
        self._wait_until_fired(freeze)

    @contextlib.contextmanager
    def _until_fired(self, rule: Rule, asked_by: str = "SPUR-12") -> Iterator[None]:
        yield
        self._wait_until_fired(rule, asked_by)

    def _wait_until_fired(self, rule: Rule, asked_by: str = "SPUR-12") -> None:
        """A build that never makes the call has failed an earlier requirement."""
        with self._judge.prerequisite(asked_by):
            rule.wait_until_fired(within=self._judge.timings["job"])
        self._judge.fault(rule.description, rule.proof)
