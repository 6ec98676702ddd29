"""What the operator sends and is sent, as evidence that it has had its chance."""

import math
from collections.abc import Callable, Iterator

from pytest_spurconform import ApiCall, Deadline, Trial
from pytest_spurconform.history.records import WRITES
from pytest_spurconform.kube.client import Json

# They may be written on every pass, and so say nothing of work in hand.
_ROUTINE = ("events", "leases")


class Activity:
    def __init__(self, trial: Trial) -> None:
        self._deployment = trial.deployment
        self._judge = trial.judge
        self._api = trial.deployment["operator"].api

    def expect_throughout(self, what: str, violation: Callable[[], object]) -> None:
        """Watches for `hold`, and again while the operator is still at work, as on a busy machine."""
        for window in self._windows():
            self._judge.expect_never(what, violation, window)

    def let_settle(self) -> None:
        for window in self._windows():
            self._judge.let_run("the operator finishes the work in hand", window)

    def let_see(self, resource: str, obj: Json, within: Deadline) -> None:
        """Returns once the operator has been sent that version. It need not watch for it, so that is no error."""
        version = obj["metadata"]["resourceVersion"]
        if self._api.watches(resource=resource, namespace=""):
            self._judge.observe(lambda: self._api.events(resource=resource, version=version), within)

    def has_wasted_a_write(self, since: float) -> bool:
        """One was refused or changed nothing, which shows that a pass has been repeated."""
        writes = self._api.calls(verb=WRITES, since=since)
        return any(
            not call.has_succeeded or call.changed_nothing for call in writes if call.resource not in _ROUTINE
        )

    def _windows(self) -> Iterator[Deadline]:
        """Ends with the first whose second half was quiet. An operator need never be, so `reaction` is the limit."""
        hold = self._judge.timings["hold"]
        for _ in range(1 + math.ceil(self._judge.timings["reaction"].seconds / hold.seconds)):
            midway = self._deployment.now() + hold.seconds / 2
            yield hold
            if not any(_is_work_after(midway, call) for call in self._api.calls(verb=["list", *WRITES])):
                return


def _is_work_after(moment: float, call: ApiCall) -> bool:
    if call.ended is None:
        return True
    return call.ended > moment and call.resource not in _ROUTINE and not call.changed_nothing
