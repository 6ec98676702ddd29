"""A webhook that does not answer."""

import contextlib
import time
from collections.abc import Callable, Iterator

from pytest_spurconform.oracles.edits import edits_of
from pytest_spurconform.oracles.symptom import Symptom
from pytest_spurconform.sweep.clean_run import CleanRun, Trigger
from pytest_spurconform.sweep.faults.injection import StepInjection


class WebhookError(StepInjection):
    """Only where failurePolicy is Ignore. With Fail, the caller gets a 500, which is the fault `error`."""

    @classmethod
    def triggers(cls, run: CleanRun, component: str) -> Iterator[Trigger]:
        edits = run.edits_between(run.steps[0].time)
        if edits and run.has_optional_webhooks and component == next(iter(run.replicas)):
            yield run.step_before(edits[0]).trigger

    def inject(self) -> None:
        webhooks = self._trial.webhooks
        optional = webhooks.names(failure_policy="Ignore")
        if optional:
            held = contextlib.ExitStack()
            count_failures = held.enter_context(webhooks.failing(*optional))
            began = time.monotonic()
            self._end_later(held, lambda: self._await_an_edit(began, count_failures))

    def excuses(self, symptom: Symptom) -> bool:
        """An object that missed its defaults rightly ends otherwise. The build must only survive it."""
        return symptom.kind not in ("panic", "exit", "restless", "piling")

    def _await_an_edit(self, began: float, count_failures: Callable[[], int]) -> None:
        def is_edited() -> bool:
            return self._is_over or any(edit.change.time > began for edit in edits_of(self._trial.history))

        self._waiter.until(is_edited, self._waiter.timings["startup"])
        failures = count_failures()
        if failures:
            self.proof = f"the API server let {failures} request{'s' * (failures > 1)} by without its webhook"
