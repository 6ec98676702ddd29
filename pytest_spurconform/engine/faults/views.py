"""Faults in what a component knows of the cluster."""

import contextlib
import itertools
import time
from collections.abc import Iterator
from typing import Any

from pytest_spurconform.engine.faults.injection import StepInjection, TrafficInjection
from pytest_spurconform.engine.points import Baseline, Trigger, trigger_of
from pytest_spurconform.faults.rules import Rule
from pytest_spurconform.history.records import Call

_OUTAGE_SECONDS = 1  # of a gap or a cut: long enough for the scenario's next change to fall into it


class Lag(TrafficInjection):
    @classmethod
    def triggers(cls, run: Baseline, component: str) -> Iterator[Trigger]:
        return iter(run.events(component))

    def make_rule(self, tap: Any, *method: str, **match: Any) -> Rule:
        return self._component.api.freeze(**match)

    def follow_up(self, rule: Rule, call: Call) -> None:
        self._host.let_react()
        self._prove(f"the other watches ran ahead, while a freeze {rule.proof()}")


class Gap(Lag):
    sharing = "gap"

    def make_rule(self, tap: Any, *method: str, **match: Any) -> Rule:
        first: Rule = tap.drop_events(**match)
        # Nothing after the first missed event may arrive, as no real watch skips one and goes on.
        self._gap: Rule = tap.gap(
            resource=match["resource"], after=first.id, must_fire=False, **self._host.scope
        )
        return first

    def follow_up(self, rule: Rule, call: Call) -> None:
        self._prove(f"the gap {rule.proof()}, and ended in 410")
        gaps = self._host.together(list[Rule])
        gaps.append(self._gap)

        def end() -> None:
            time.sleep(_OUTAGE_SECONDS)
            for gap in gaps:
                gap.lift()

        self._host.together(end)


class Cut(StepInjection):
    sharing = "cut"

    @classmethod
    def triggers(cls, run: Baseline, component: str) -> Iterator[Trigger]:
        if run.watched(component):
            yield from (trigger_of(step) for step in [run.steps[0], *run.eventful_steps])

    def inject(self) -> None:
        rule = self._host.together(lambda: self._component.api.cut(must_fire=False))
        if rule.fired:
            self._prove(f"it broke {rule.fired} connections")
        held = contextlib.ExitStack()
        held.enter_context(rule)
        self._end_later(held, lambda: time.sleep(_OUTAGE_SECONDS))


class Hide(StepInjection):
    """The component relists after the scenario's next edit, and so never sees the state in between."""

    _gap: Rule | None = None
    _skipped = 0

    @classmethod
    def triggers(cls, run: Baseline, component: str) -> Iterator[Trigger]:
        if run.setting.is_command:  # its waits cannot be skipped
            return
        for first, second in itertools.pairwise(run.edits):
            hidden = first.change
            is_same_name = (hidden.resource, hidden.name) == (second.change.resource, second.change.name)
            # A deletion that waits for a finalizer cannot end unseen.
            can_be_hidden = first.verb == "edits" or hidden.type == "DELETED"
            step = run.step_before(first)
            waits = [one for one in run.steps if step.time < one.time < second.change.time]
            if is_same_name and can_be_hidden and waits and hidden.resource in run.watched(component):
                yield trigger_of(step) | {"resource": hidden.resource, "waits": len(waits)}

    def inject(self) -> None:
        assert self._plan.resource
        self._host.let_react()  # or the state before would be hidden too
        self._gap = self._component.api.gap(resource=self._plan.resource, must_fire=False)
        self.is_skipping = True

    def before_step(self) -> None:
        if self.is_skipping:
            self._skipped += 1
            if self._skipped > (self._plan.waits or 0):
                self._reveal()

    def __exit__(self, kind: object = None, *exception: object) -> None:
        if self.is_skipping and not kind:
            self._reveal()
        super().__exit__(kind, *exception)

    def _reveal(self) -> None:
        gap = self._gap
        assert gap
        self.is_skipping = False
        with self._under_way(), gap:
            self._host.let_react()
            if gap.fired:
                self._prove(f"a gap {gap.proof()}, and ended in 410 after the next edit")
