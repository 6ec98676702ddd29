"""A restart into trouble with one resource."""

import itertools
import time
from collections import Counter
from collections.abc import Iterator

from pytest_spurconform.engine.faults.injection import StepInjection
from pytest_spurconform.engine.points import Baseline, Trigger, trigger_of
from pytest_spurconform.faults.rules import Rule
from pytest_spurconform.history.records import ApiCall
from pytest_spurconform.oracles.edits import Edit, edits_of


class _AtStartUp(StepInjection):
    def _restart_into(self, rule: Rule) -> Rule:
        """The rule stays in force until the new process has done what it will."""
        timings = self._waiter.timings
        with rule:
            for replica in self._component.replicas:
                self._kill(replica)
            self._component.wait(f"{self._component.name} to run", lambda: self._component.replica.is_running)
            self._waiter.until(lambda: rule.fired, timings["reaction"] + timings["recovery"])
            self._host.let_react()
        return rule


class WatchError(_AtStartUp):
    @classmethod
    def triggers(cls, run: Baseline, component: str) -> Iterator[Trigger]:
        """Where there is both state to lose and a change to come, if the scenario has such a step."""
        before_edits = [step for step in run.eventful_steps if run.edits_between(step.time)]
        step = before_edits[0] if before_edits else run.fullest_step
        return (trigger_of(step) | {"resource": resource} for resource in run.watched(component))

    def make_rule(self, resource: str) -> Rule:
        return self._component.api.fail(500, verb="watch", resource=resource, times=1, must_fire=False)

    def inject(self) -> None:
        rule = self._restart_into(self.make_rule(self._plan.resource or ""))
        if rule.calls:
            self._prove(f"it hit {rule.calls[0].subject} of the new process")
        self._component.wait_until_ready()


class WatchHang(WatchError):
    def make_rule(self, resource: str) -> Rule:
        return self._component.api.hold(verb=["list", "watch"], resource=resource, must_fire=False)


class Stale(_AtStartUp):
    """The new process lists from a server that lags. Its writes and its consistent reads are real.

    A list has one version. So in a batch, each copy waits at its own change until all have come to theirs.
    """

    sharing = "stale"
    _freeze: Rule | None = None
    _shared_version = 0

    @classmethod
    def triggers(cls, run: Baseline, component: str) -> Iterator[Trigger]:
        step = run.fullest_step
        if run.setting.is_command and step is not run.steps[-1]:  # it would tidy up under the restart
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
            view = trigger_of(step) | {"resource": change.resource, "edit": counts[change.resource]}
            until = following.change.time if following else step.time
            leads_to_delete = any(change.time - 0.1 < when < until for when in deletes)
            if following:
                found.append((not leads_to_delete, view | {"side": "after"}))
            found.append((not leads_to_delete, view | {"side": "before"}))
        yield from (trigger for _, trigger in sorted(found, key=lambda pair: pair[0]))

    def after_step(self, step: str, occurrence: int) -> None:
        if len(self._edits()) + 1 == self._plan.edit and not (self._shared_version or self._freeze):
            self._before_the_edit(step)
        super().after_step(step, occurrence)

    def before_step(self) -> None:
        if self._freeze:
            self._agree_on_the_version(self._freeze)

    def inject(self) -> None:
        plan = self._plan
        self._host.together(self._host.let_react)
        edits = self._edits()
        edit = edits[plan.edit - 1] if plan.edit and plan.edit <= len(edits) else None
        version = self._shared_version or (edit and int(edit.change.version) - (plan.side == "before"))
        if not version:
            return
        self._recording.fault_began = began = time.monotonic()
        api = self._component.api
        resource = plan.resource or ""
        rule = self._host.together(
            lambda: self._restart_into(api.stale(str(version), resource=resource, must_fire=False))
        )
        if edit and rule.calls and rule.calls[0].has_succeeded:
            proof = f"its list with resourceVersion=0 got the state just {plan.side} the scenario {edit}"
            if any(
                call.facts["streaming"] for call in api.calls(verb="watch", resource=resource, since=began)
            ):
                proof += (
                    "; it first asked for a streaming list, so a cluster that serves those would spare it"
                )
            self._prove(proof)
        self._host.together(self._component.wait_until_ready)

    def _before_the_edit(self, step: str) -> None:
        # A build that finds the old status out of date writes it first, and the conflict hides what it would do.
        if step and self._plan.side == "before":
            self._host.let_react()
        if not self._recording.job.is_alone:
            self._freeze = self._host.together(lambda: self._component.api.freeze(must_fire=False))
            if self._plan.side == "before":
                self._agree_on_the_version(self._freeze)

    def _agree_on_the_version(self, freeze: Rule) -> None:
        def newest() -> int:
            with freeze:
                return int(
                    self._trial.deployment.kube.request("GET", "/api/v1/nodes", limit=1)["metadata"][
                        "resourceVersion"
                    ]
                )

        self._freeze = None
        self._shared_version = self._host.together(newest)

    def _edits(self) -> list[Edit]:
        return [
            edit for edit in edits_of(self._recording.history) if edit.change.resource == self._plan.resource
        ]
