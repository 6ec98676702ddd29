"""Faults at one request."""

from collections.abc import Iterator
from typing import Any, ClassVar

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.engine.faults.injection import TrafficInjection
from pytest_spurconform.engine.points import Baseline, Trigger, is_write
from pytest_spurconform.faults.rules import Rule
from pytest_spurconform.history.records import WRITES, Call, Json
from pytest_spurconform.kube.client import Kube
from pytest_spurconform.oracles import edits

_SLOW_SECONDS = 1.5  # the watch events of the write overtake its reply, and no usual timeout runs out


class Error(TrafficInjection):
    sharing = ""

    @classmethod
    def triggers(cls, run: Baseline, component: str) -> Iterator[Trigger]:
        return (trigger for _, trigger in run.calls(component))

    def make_rule(self, tap: Any, *method: str, **match: Any) -> Rule:
        rule: Rule = tap.fail(*method, code="UNAVAILABLE" if method else 500, **match)
        return rule


class _AtEachWrite(TrafficInjection):
    sharing: ClassVar[str | None] = ""

    @classmethod
    def triggers(cls, run: Baseline, component: str) -> Iterator[Trigger]:
        return (trigger for call, trigger in run.calls(component) if is_write(call))


class LostReply(_AtEachWrite):
    def make_rule(self, tap: Any, *method: str, **match: Any) -> Rule:
        rule: Rule = tap.drop(*method, reply=True, **match)
        return rule


class SlowReply(_AtEachWrite):
    def make_rule(self, tap: Any, *method: str, **match: Any) -> Rule:
        rule: Rule = tap.delay(*method, seconds=_SLOW_SECONDS, reply=True, **match)
        return rule

    def follow_up(self, rule: Rule, call: Call) -> None:
        self._waiter.until(lambda: call.ended, self._waiter.timings["reaction"])
        self._prove(f"the reply to {call.subject} was kept for {_SLOW_SECONDS:g} s")


class Crash(_AtEachWrite):
    """In a batch, a copy's later writes are refused until each has come to its own, and one kill serves them all."""

    sharing = "crash"
    _refusal: Rule | None = None

    def make_rule(self, tap: Any, *method: str, **match: Any) -> Rule:
        if self._recording.job.is_alone:
            held: Rule = tap.hold(*method, reply=True, **match)
            return held
        lost: Rule = tap.drop(reply=True, **match)
        self._refusal = tap.fail(503, verb=WRITES, after=lost.id, must_fire=False, **self._host.scope)
        return lost

    def follow_up(self, rule: Rule, call: Call) -> None:
        callers = [replica for replica in self._component.replicas if replica.name == call.replica]
        if not callers:
            raise HarnessError(f"{call.replica} left before its fault could be injected")
        self._prove(f"{call.replica} was killed before it could read {call}")
        refusals = self._host.together(list[Rule])
        refusals += filter(None, [self._refusal])

        def forget() -> None:
            for one in [rule, *refusals]:
                one.drop()

        def kill() -> None:
            with (
                self._waiter.paused()
            ):  # so that the scenario does not take our restart for the build's absence
                self._kill_and_revive(callers[0], meanwhile=forget)

        self._host.together(kill)


class Conflict(TrafficInjection):
    sharing = ""

    @classmethod
    def triggers(cls, run: Baseline, component: str) -> Iterator[Trigger]:
        for call, trigger in run.calls(component):
            if is_write(call) and call.facts.get("conditional"):
                yield trigger

    def make_rule(self, tap: Any, *method: str, **match: Any) -> Rule:
        rule: Rule = tap.hold(*method, **match)
        return rule

    def follow_up(self, rule: Rule, call: Call) -> None:
        kube = self._trial.deployment.kube
        resource = kube.find(call.facts["group"], call.facts["resource"])
        obj = resource and resource.get(call.facts["name"], call.facts["namespace"])
        if obj:
            # A build may keep its own objects free of strangers' annotations, but not the user's.
            users = {edit.change.uid for edit in edits.edits_of(self._recording.history)}
            if obj["metadata"]["uid"] in users and not call.facts["subresource"]:
                _annotate(kube, obj, edits.OTHER_WRITERS_MARK, "another client was here")
            else:
                for text in ("true", None):  # only the version stays changed
                    _annotate(kube, obj, edits.PASSING_MARK, text)
        rule.release()
        self._waiter.until(lambda: call.ended, self._waiter.timings["reaction"])
        # A JSON patch that tests the version is answered 422.
        if call.code == 409 or (call.code == 422 and isinstance(call.request, list)):
            self._prove(f"another client changed the object first: {call}")


def _annotate(kube: Kube, obj: Json, key: str, text: str | None) -> None:
    kube.patch(obj, {"metadata": {"annotations": {key: text}}})
