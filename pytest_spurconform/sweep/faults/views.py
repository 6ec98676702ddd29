"""Faults in what a component knows of the cluster."""

import contextlib
import itertools
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pytest_spurconform.faults.rules import Rule
from pytest_spurconform.history.records import ApiCall, Call
from pytest_spurconform.oracles import lifetimes
from pytest_spurconform.oracles.edits import Edit, edits_of
from pytest_spurconform.oracles.symptom import Symptom
from pytest_spurconform.sweep.clean_run import CleanRun, Trigger
from pytest_spurconform.sweep.faults.injection import StepInjection, TrafficInjection

_OUTAGE_SECONDS = 1  # of a gap or a cut: long enough for the scenario's next change to fall into it


class Lag(TrafficInjection):
    @classmethod
    def triggers(cls, run: CleanRun, component: str) -> Iterator[Trigger]:
        return iter(run.events(component))

    def make_rule(self, tap: Any, *method: str, **match: Any) -> Rule:
        return self._component.api.freeze(**match)

    def follow_up(self, rule: Rule, call: Call) -> None:
        self._let_react()
        self.proof = f"the other watches ran ahead, while a freeze {rule.proof()}"


class Gap(Lag):
    may_exit = True  # a new process is one way to list again

    def follow_up(self, rule: Rule, call: Call) -> None:
        # Nothing after the first missed event may arrive, as no real watch skips one and goes on.
        with self._component.api.gap(resource=call.facts["resource"], must_fire=False):
            rule.drop()
            self.proof = f"the gap {rule.proof()}, and ended in 410"
            time.sleep(_OUTAGE_SECONDS)


class Cut(StepInjection):
    may_exit = True

    @classmethod
    def triggers(cls, run: CleanRun, component: str) -> Iterator[Trigger]:
        if run.watched(component):
            yield from (step.trigger for step in [run.steps[0], *run.eventful_steps])

    def inject(self) -> None:
        rule = self._component.api.cut(must_fire=False)
        held = contextlib.ExitStack()
        held.callback(self._count, rule)
        held.enter_context(rule)
        self._end_later(held, lambda: time.sleep(_OUTAGE_SECONDS))

    def _count(self, rule: Rule) -> None:
        self.proof = f"it broke {rule.fired} connections" if rule.fired else None


class Hide(StepInjection):
    """The component relists after the scenario's next edit, and so never sees the state in between."""

    may_exit = True
    _gap: Rule | None = None
    _skipped = 0

    @classmethod
    def triggers(cls, run: CleanRun, component: str) -> Iterator[Trigger]:
        if run.is_command:  # its waits cannot be skipped
            return
        for first, second in itertools.pairwise(run.edits):
            hidden = first.change
            is_same_name = (hidden.resource, hidden.name) == (second.change.resource, second.change.name)
            # A deletion that waits for a finalizer cannot end unseen.
            can_be_hidden = first.verb == "edits" or hidden.type == "DELETED"
            step = run.step_before(first)
            waits = [one for one in run.steps if step.time < one.time < second.change.time]
            if is_same_name and can_be_hidden and waits and hidden.resource in run.watched(component):
                yield step.trigger | {"resource": hidden.resource, "waits": len(waits)}

    def inject(self) -> None:
        assert self._plan.resource
        self._let_react()  # or the state before would be hidden too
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

    def excuses(self, symptom: Symptom) -> bool:
        """What only the hidden state called for is rightly missing."""
        return super().excuses(symptom) or symptom.kind == "missing"

    def _reveal(self) -> None:
        gap = self._gap
        assert gap
        self.is_skipping = False
        with self._under_way(), gap:
            self._let_react()
            if gap.fired:
                self.proof = f"a gap {gap.proof()}, and ended in 410 after the next edit"


class _AtStartUp(StepInjection):
    """A restart into trouble with one resource."""

    may_exit = True

    def _restart_into(self, rule: Rule) -> bool:
        """Whether the rule fired. It stays in force until the new process has done what it will."""
        timings = self._waiter.timings
        with rule:
            for replica in self._component.replicas:
                self._kill(replica)
            has_fired = bool(
                self._waiter.until(lambda: rule.fired, timings["reaction"] + timings["recovery"])
            )
            self._let_react()
        self._component.wait_until_ready()
        return has_fired


class WatchError(_AtStartUp):
    @classmethod
    def triggers(cls, run: CleanRun, component: str) -> Iterator[Trigger]:
        """Where there is both state to lose and a change to come, if the scenario has such a step."""
        before_edits = [step for step in run.eventful_steps if run.edits_between(step.time)]
        step = before_edits[0] if before_edits else run.fullest_step
        return (step.trigger | {"resource": resource} for resource in run.watched(component))

    def make_rule(self, resource: str) -> Rule:
        return self._component.api.fail(500, verb="watch", resource=resource, times=1, must_fire=False)

    def inject(self) -> None:
        assert self._plan.resource
        rule = self.make_rule(self._plan.resource)
        if self._restart_into(rule):
            self.proof = f"it hit {rule.calls[0].subject} of the new process"


class WatchHang(WatchError):
    def make_rule(self, resource: str) -> Rule:
        return self._component.api.hold(verb=["list", "watch"], resource=resource, must_fire=False)


class Stale(_AtStartUp):
    """The new process lists from a server that lags. Its writes and its consistent reads are real."""

    _began = 0.0

    @classmethod
    def triggers(cls, run: CleanRun, component: str) -> Iterator[Trigger]:
        step = run.fullest_step
        if run.is_command and step is not run.steps[-1]:  # it would tidy up under the restart
            return
        listed_stale = run.watched(component, allows_stale=True)
        edits = [edit for edit in run.edits if edit.change.time < step.time]
        deletes = [call.time for call in run.history.of(ApiCall) if call.verb == "delete"]
        counts: Counter[str] = Counter()
        found = []
        for edit, following in itertools.zip_longest(edits, edits[1:]):
            change = edit.change
            counts[change.resource] += 1
            if change.resource not in listed_stale:
                continue
            view = step.trigger | {"resource": change.resource, "edit": counts[change.resource]}
            until = following.change.time if following else step.time
            leads_to_delete = any(change.time - 0.1 < when < until for when in deletes)
            if following:
                found.append((not leads_to_delete, view | {"side": "after"}))
            found.append((not leads_to_delete, view | {"side": "before"}))
        yield from (trigger for _, trigger in sorted(found, key=lambda pair: pair[0]))

    def after_step(self, step: str, occurrence: int) -> None:
        # A build that finds the old status out of date writes it first, and the conflict hides what it would do.
        if step and self._plan.side == "before" and len(self._edits()) + 1 == self._plan.edit:
            self._let_react()
        super().after_step(step, occurrence)

    def _edits(self) -> list[Edit]:
        return [edit for edit in edits_of(self._trial.history) if edit.change.resource == self._plan.resource]

    def inject(self) -> None:
        plan = self._plan
        assert plan.resource and plan.edit
        self._let_react()
        edits = self._edits()
        if len(edits) < plan.edit:
            return
        edit = edits[plan.edit - 1]
        version = int(edit.change.version) - (plan.side == "before")
        self._began = time.monotonic()
        rule = self._component.api.stale(str(version), resource=plan.resource, must_fire=False)
        if not (self._restart_into(rule) and rule.calls[0].has_succeeded):
            return
        self.proof = f"its list with resourceVersion=0 got the state just {plan.side} the scenario {edit}"
        watches = self._component.api.calls(verb="watch", resource=plan.resource, since=self._began)
        if any(call.facts["streaming"] for call in watches):
            self.proof += (
                "; it first asked for a streaming list, so a cluster that serves those would spare it"
            )

    def excuses(self, symptom: Symptom) -> bool:
        """Any build acts on the old spec for a while. Only what it deletes on the strength of that is lost."""
        deleted = lifetimes.deleted_by_components(self._trial.history, self._began, self.ended_at)
        return super().excuses(symptom) or (symptom.kind == "remade" and symptom.subject not in deleted)
