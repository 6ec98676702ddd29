"""The injection points of a baseline."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pytest_spurconform.engine.plan import SweepPlan
from pytest_spurconform.engine.recording import END, Recording
from pytest_spurconform.history.records import WRITES, ApiCall, Call, Note, RpcCall, StepEnded, WatchEvent
from pytest_spurconform.oracles import leaders
from pytest_spurconform.oracles.edits import Edit, edits_of
from pytest_spurconform.oracles.noise import masked
from pytest_spurconform.oracles.states import state_changes

Trigger = dict[str, Any]  # the keys of a plan that say where its fault goes
_READING_METHOD = re.compile(r"(Get|List|Watch|Read|Describe|Check|Ping|Heartbeat)([A-Z].*)?")
_MOST_OF_ONE_SHAPE = 8


@dataclass(frozen=True)
class Setting:
    """What decides which faults can be tried, beside what the build did."""

    replicas: dict[str, int]  # by component
    grpc_peers: set[str] = field(default_factory=set)
    has_optional_webhooks: bool = False
    is_command: bool = False
    """The scenario is another program, which goes on while a fault is being set up."""
    lease: str | None = None
    """The one that elects the leader, where a component takes several."""


class Baseline:
    def __init__(self, recording: Recording, setting: Setting) -> None:
        self.history = recording.history
        self.steps = [step for step in recording.steps if step.text != END]
        self.setting = setting

    @cached_property
    def edits(self) -> list[Edit]:
        return edits_of(self.history)

    def edits_between(self, start: float, end: float = math.inf) -> list[Edit]:
        return [edit for edit in self.edits if start < edit.change.time <= end]

    def calls(self, component: str) -> Iterator[tuple[Call, Trigger]]:
        """Folds a repeated read, a repeated gRPC request, and the same write to an object of a like name."""
        counts: Counter[object] = Counter()
        kept: defaultdict[object, set[object]] = defaultdict(set)
        for call in self.history.of(Call, self.steps[0].time):
            shape = _shape(call)
            if call.component != component or shape is None or call.facts.get("dry_run"):
                continue
            key = tuple(shape.values())
            counts[call.replica, key] += 1  # each replica's proxy counts for itself
            variant: object = None
            if isinstance(call, RpcCall) and is_write(call):
                variant = tuple(
                    masked(one) if isinstance(one, str) else bool(one) for one in call.fields.values()
                )
            elif isinstance(call, ApiCall) and is_write(call):
                if call.changed_nothing or not call.has_succeeded:
                    continue
                counts[key, call.namespace, call.name] += 1
                variant = (masked(call.name), counts[key, call.namespace, call.name])
            is_new = variant not in kept[key] and len(kept[key]) < _MOST_OF_ONE_SHAPE
            if is_new and (call.has_succeeded or not is_write(call)):
                kept[key].add(variant)
                yield call, {"call": shape, "occurrence": counts[call.replica, key]}

    def events(self, component: str) -> list[Trigger]:
        """The first of each sort. A later one would need a count, which batching makes unsteady."""
        sorts = dict.fromkeys((one.resource, one.event) for one in self._events if one.component == component)
        return [{"event": {"resource": resource, "event": event}} for resource, event in sorts]

    def watched(self, component: str, **facts: object) -> list[str]:
        """The resources that it follows, or with `facts`, those that it has ever asked for in that way."""
        wanted = facts or {"verb": "watch"}
        calls = [call for call in self.history.of(ApiCall, since=0) if call.component == component]
        found = [call.resource for call in calls if wanted.items() <= call.facts.items()]
        return [resource for resource in dict.fromkeys(found) if not leaders.is_chatter_resource(resource)]

    def has_lease(self, component: str) -> bool:
        """With several and none named, it has no one leader."""
        taken = leaders.leases_of(self.history, component)
        return len(taken) == 1 or bool(taken and self.setting.lease)

    @cached_property
    def eventful_steps(self) -> list[StepEnded]:
        """A step is folded into the last if nothing changed between them."""
        notes = [*self.history.of(Note), *state_changes(self.history)]
        changes = [note.time for note in notes if note.kind == "change"]
        changes += [call.time for call in self.history.of(RpcCall) if is_write(call)]
        changes += [event.time for event in self._events]
        found = []
        for before, step in zip(self.steps, self.steps[1:], strict=False):
            if any(before.time < time <= step.time for time in changes):
                found.append(step)
        return found

    def step_before(self, edit: Edit) -> StepEnded:
        earlier = [step for step in self.steps if step.time < edit.change.time]
        return earlier[-1] if earlier else self.steps[0]

    @property
    def steps_before_edits(self) -> list[StepEnded]:
        return list(dict.fromkeys(map(self.step_before, self.edits_between(self.steps[0].time))))

    @property
    def fullest_step(self) -> StepEnded:
        """The last one before the scenario tidies up."""
        step = self.steps[-1]
        for edit in reversed(self.edits):
            if edit.verb != "deletes":
                break
            step = self.step_before(edit)
        return step

    @cached_property
    def _events(self) -> list[WatchEvent]:
        events = self.history.of(WatchEvent, self.steps[0].time)
        changes = [event for event in events if event.event in ("ADDED", "MODIFIED", "DELETED")]
        locks = leaders.locks(self.history)
        changes = [event for event in changes if (event.resource, event.namespace, event.name) not in locks]
        return [event for event in changes if not leaders.is_chatter_resource(event.resource)]


def trigger_of(step: StepEnded) -> Trigger:
    return {"step": step.text, "occurrence": step.occurrence}


def is_scoped(plan: SweepPlan, baselines: Sequence[Recording]) -> bool:
    """Whether all traffic like its trigger names the copy that it is for, so that a rule can tell."""
    named = []
    for run in baselines:
        began = run.steps[0].time
        traffic: list[ApiCall | WatchEvent] = [
            *(call for call in run.history.of(ApiCall, began) if _shape(call) == plan.call),
            *(
                one
                for one in run.history.of(WatchEvent, began)
                if plan.event and one.resource == plan.event["resource"]
            ),
        ]
        named += [bool(run.scope) and run.scope in one.namespace + one.name for one in traffic]
    return bool(named) and all(named)


def is_write(call: Call) -> bool:
    if isinstance(call, ApiCall):
        return call.verb in WRITES and not leaders.is_chatter(call)
    return not _READING_METHOD.fullmatch(call.facts["method"])


def _shape(call: Call) -> dict[str, str] | None:
    if isinstance(call, RpcCall):
        return {key: call.facts[key] for key in ("route", "method")}
    if isinstance(call, ApiCall) and call.resource and call.verb != "watch":
        return {key: call.facts[key] for key in ("verb", "group", "resource", "subresource")}
    return None
