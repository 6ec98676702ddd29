"""Faults at one request."""

from collections.abc import Iterator
from typing import Any

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.faults.rules import Rule
from pytest_spurconform.history.records import Call, Json
from pytest_spurconform.kube.client import Kube, Resource
from pytest_spurconform.oracles import crashes, edits
from pytest_spurconform.oracles.symptom import Symptom
from pytest_spurconform.sweep.clean_run import CleanRun, Trigger, is_write
from pytest_spurconform.sweep.faults.injection import TrafficInjection

_SLOW_SECONDS = 1.5  # the watch events of the write overtake its reply, and no usual timeout runs out


class _FailedCall(TrafficInjection):
    def excuses(self, symptom: Symptom) -> bool:
        """To exit is a usual answer to a failed election, and to any failure at start-up."""
        if symptom.kind == "exit" and self.hit:
            is_election = self.hit.facts.get("resource") == "leases"
            if is_election or crashes.is_at_start_up(self._trial.history, self.hit):
                return True
        return super().excuses(symptom)


class Error(_FailedCall):
    @classmethod
    def triggers(cls, run: CleanRun, component: str) -> Iterator[Trigger]:
        return (trigger for _, trigger in run.calls(component))

    def make_rule(self, tap: Any, *method: str, **match: Any) -> Rule:
        rule: Rule = tap.fail(*method, code="UNAVAILABLE" if method else 500, **match)
        return rule


class _AtEachWrite(TrafficInjection):
    @classmethod
    def triggers(cls, run: CleanRun, component: str) -> Iterator[Trigger]:
        return (trigger for call, trigger in run.calls(component) if is_write(call))


class LostReply(_AtEachWrite, _FailedCall):
    def make_rule(self, tap: Any, *method: str, **match: Any) -> Rule:
        rule: Rule = tap.drop(*method, reply=True, **match)
        return rule


class SlowReply(_AtEachWrite):
    def make_rule(self, tap: Any, *method: str, **match: Any) -> Rule:
        rule: Rule = tap.delay(*method, seconds=_SLOW_SECONDS, reply=True, **match)
        return rule

    def follow_up(self, rule: Rule, call: Call) -> None:
        self._waiter.until(lambda: call.ended, self._waiter.timings["reaction"])
        self.proof = f"the reply to {call.subject} was kept for {_SLOW_SECONDS:g} s"


class Crash(_AtEachWrite):
    def make_rule(self, tap: Any, *method: str, **match: Any) -> Rule:
        rule: Rule = tap.hold(*method, reply=True, **match)
        return rule

    def follow_up(self, rule: Rule, call: Call) -> None:
        # Paused, so that the scenario does not take our restart for the build's absence.
        with self._waiter.paused():
            callers = [replica for replica in self._component.replicas if replica.name == call.replica]
            if not callers:
                raise HarnessError(f"{call.replica} left before its fault could be injected")
            self.proof = f"{call.replica} was killed before it could read {call}"
            self._kill_and_revive(callers[0], meanwhile=rule.drop)


class Conflict(TrafficInjection):
    @classmethod
    def triggers(cls, run: CleanRun, component: str) -> Iterator[Trigger]:
        for call, trigger in run.calls(component):
            if is_write(call) and call.facts.get("conditional"):
                yield trigger

    def make_rule(self, tap: Any, *method: str, **match: Any) -> Rule:
        rule: Rule = tap.hold(*method, **match)
        return rule

    def follow_up(self, rule: Rule, call: Call) -> None:
        kube = self._trial.deployment.kube
        obj = _object_of(kube, call)
        if obj:
            # A build may keep its own objects free of strangers' annotations, but not the user's.
            users = {edit.change.uid for edit in edits.edits_of(self._trial.history)}
            if obj["metadata"]["uid"] in users and not call.facts["subresource"]:
                _annotate(kube, obj, edits.OTHER_WRITERS_MARK, "another client was here")
            else:
                for text in ("true", None):  # only the version stays changed
                    _annotate(kube, obj, "spurconform.io/edited", text)
        rule.release()
        if self._waiter.until(lambda: call.ended, self._waiter.timings["reaction"]) and call.code == 409:
            self.proof = f"another client changed the object first: {call}"

    def excuses(self, symptom: Symptom) -> bool:
        """A conflict is routine, so it is nothing to alarm the user with."""
        is_a_copy_of_the_mark = edits.OTHER_WRITERS_MARK in symptom.subject
        return is_a_copy_of_the_mark or (symptom.kind != "alarm" and super().excuses(symptom))


def _annotate(kube: Kube, obj: Json, key: str, text: str | None) -> None:
    kube.patch(obj, {"metadata": {"annotations": {key: text}}})


def _object_of(kube: Kube, call: Call) -> Json | None:
    group = call.facts["group"]
    versions = kube.request("GET", f"/apis/{group}")["versions"] if group else [{"groupVersion": "v1"}]
    for version in (one["groupVersion"] for one in versions):
        for served in kube.request("GET", f"/apis/{version}" if group else "/api/v1")["resources"]:
            if served["name"] == call.facts["resource"]:
                resource = Resource(kube, version, served["kind"], served["name"], served["namespaced"])
                return resource.get(call.facts["name"], call.facts["namespace"])
    return None
