"""A webhook that does not answer."""

import contextlib
import time
from collections.abc import Callable, Iterator

from pytest_spurconform.engine.faults.injection import StepInjection
from pytest_spurconform.engine.points import Baseline, Trigger, trigger_of
from pytest_spurconform.oracles.edits import edits_of


class WebhookError(StepInjection):
    """Only where failurePolicy is Ignore. With Fail, the caller gets a 500, which is the fault `error`."""

    @classmethod
    def triggers(cls, run: Baseline, component: str) -> Iterator[Trigger]:
        edits = run.edits_between(run.steps[0].time)
        if edits and run.setting.has_optional_webhooks and component == next(iter(run.setting.replicas)):
            yield trigger_of(run.step_before(edits[0]))

    def inject(self) -> None:
        webhooks = self._trial.webhooks
        optional = webhooks.names(failure_policy="Ignore")
        if optional:
            held = contextlib.ExitStack()
            count_failures = held.enter_context(webhooks.failing(*optional))
            began = time.monotonic()
            self._end_later(held, lambda: self._await_an_edit(began, count_failures))

    def _await_an_edit(self, began: float, count_failures: Callable[[], int]) -> None:
        def is_edited() -> bool:
            edits = edits_of(self._recording.history)
            return self._is_over.is_set() or any(edit.change.time > began for edit in edits)

        self._waiter.until(is_edited, self._waiter.timings["startup"])
        failures = count_failures()
        if failures:
            self._prove(f"the API server let {failures} request{'s' * (failures > 1)} by without its webhook")
