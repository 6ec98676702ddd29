"""Turns what a component did in two clean runs into the faults that are worth trying."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, get_args

from pydantic import Field

from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.history.records import Call
from pytest_spurconform.report.model import Model
from pytest_spurconform.sweep.model import Fault, SweepPlan
from pytest_spurconform.sweep.noise import masked

WRITES = ("create", "update", "patch", "delete", "deletecollection")
# Best-effort, periodic, or never stored: the end state does not hang on one of these.
CHATTER = re.compile(r"events|leases|.*reviews")
_READING_METHOD = re.compile(r"(Get|List|Watch|Read|Describe|Check|Ping|Heartbeat)([A-Z].*)?")
_MOST_OF_ONE_SHAPE = 8


class Site(Model):
    """A place where a fault could go: a call, a watch event or the end of a step."""

    component: str = ""
    call: dict[str, str] | None = None
    event: dict[str, str] | None = None
    step: str | None = None
    occurrence: int = 1
    is_write: bool = False
    is_conditional: bool = False

    @property
    def trigger(self) -> dict[str, Any]:
        return self.model_dump(include={"call", "event", "step", "occurrence"})


class Trace(Model):
    sites: list[Site] = Field(default_factory=list)
    # By component, the faults that it can have between two steps.
    roles: dict[str, list[Fault]] = Field(default_factory=dict)


def is_success(call: Call) -> bool:
    return call.code == "OK" or (isinstance(call.code, int) and call.code < 300)


def trace_of(deployment: Deployment, began: float, steps: list[tuple[float, str]]) -> Trace:
    """`steps` holds the time at which each of the scenario's waits ended, and its masked text."""
    trace, changes = Trace(), [at.time for at in list(deployment.judge.timeline) if at.kind == "change"]
    peers = {route.to for route in deployment.routes.values() if route.to != route.via}
    for name, component in deployment.components.items():
        calls = [call for call in list(component.rules.recording.calls) if call.time >= began]
        events = [
            event
            for event in component.api.events(since=began, event=["ADDED", "MODIFIED", "DELETED"])
            if not CHATTER.fullmatch(event.resource)
        ]
        changes += [event.time for event in events]
        rpcs = (call for call in calls if call.facts["wire"] == "grpc")
        changes += [call.time for call in rpcs if not _READING_METHOD.fullmatch(call.facts["method"])]
        trace.sites += call_sites(name, calls)
        # The first of each sort. A later one would need a count, which batching makes unsteady.
        for resource, event in dict.fromkeys((event.resource, event.event) for event in events):
            trace.sites.append(Site(component=name, event={"resource": resource, "event": event}))
        roles = trace.roles[name] = ["restart"]
        if component.api.watches():
            roles.append("cut")
        if name in peers:
            roles.append("wipe")
        if len(component.replicas) > 1 and component.api.calls(resource="leases", verb=WRITES, since=0):
            roles += ["handover", "failover"]
    trace.sites += step_sites(began, steps, changes)
    return trace


def call_sites(component: str, calls: list[Call]) -> Iterator[Site]:
    """Folds a repeated read, a repeated gRPC request, and the same write to another object."""
    seen: Counter[object] = Counter()
    kept: dict[object, set[object]] = defaultdict(set)
    for call in calls:
        facts = call.facts
        if facts["wire"] == "grpc":
            shape = {key: facts[key] for key in ("route", "method")}
            is_write = not _READING_METHOD.fullmatch(facts["method"])
        elif facts.get("resource") and facts["verb"] != "watch":
            shape = {key: facts[key] for key in ("verb", "group", "resource", "subresource")}
            is_write = facts["verb"] in WRITES and not CHATTER.fullmatch(facts["resource"])
        else:
            continue
        key = tuple(shape.values())
        seen[call.replica, key] += 1  # each replica's proxy counts for itself
        variant: object = None
        if is_write and facts["wire"] == "grpc":
            variant = tuple(
                masked(value) if isinstance(value, str) else bool(value) for value in call.fields.values()
            )
        elif is_write:
            seen[subject := (key, facts["namespace"], facts["name"])] += is_success(call)
            variant = seen[subject]
        is_new = variant not in kept[key] and len(kept[key]) < _MOST_OF_ONE_SHAPE
        if is_new and (is_success(call) or not is_write):
            kept[key].add(variant)
            yield Site(
                component=component,
                call=shape,
                occurrence=seen[call.replica, key],
                is_write=is_write,
                is_conditional=is_write and facts.get("conditional", False),
            )


def step_sites(began: float, steps: list[tuple[float, str]], changes: list[float]) -> Iterator[Site]:
    """The start, and the end of each step. One is folded into the last if nothing changed between them."""
    yield Site(step="")
    seen: Counter[str] = Counter()
    for ended, step in steps:
        seen[step] += 1
        if any(began < time <= ended for time in changes):
            yield Site(step=step, occurrence=seen[step])
        began = ended


def derive(scenario: str, first: Trace, second: Trace) -> list[SweepPlan]:
    """The faults take turns, the likeliest first, so that a short budget still tries some of each."""

    def shape(site: Site) -> str:
        return site.model_dump_json(include={"component", "call", "event", "step"})

    # What only one of the runs did is noise, and a fault that waits for it may never fire.
    reach = {shape(site): site.occurrence for site in sorted(second.sites, key=lambda site: site.occurrence)}
    by_fault: dict[Fault, list[SweepPlan]] = {fault: [] for fault in get_args(Fault)}
    for site in sorted(first.sites, key=lambda site: site.call is not None and not site.is_write):
        if site.occurrence <= reach.get(shape(site), 0):
            for component, fault in _faults_at(site, first.roles):
                plan = {"apiVersion": "spurconform/v1", "kind": "SweepPlan", "scenario": scenario}
                plan |= {"component": component, "fault": fault} | site.trigger
                by_fault[fault].append(SweepPlan.model_validate(plan))
    turns = itertools.chain(*itertools.zip_longest(*by_fault.values()))
    return list({plan.id: plan for plan in turns if plan}.values())


def _faults_at(site: Site, roles: dict[str, list[Fault]]) -> list[tuple[str, Fault]]:
    if site.step is not None:
        # At the start there is no state to lose, but there are watches to break.
        return [(name, fault) for name in roles for fault in roles[name] if site.step or fault == "cut"]
    faults: list[Fault] = ["gap"] if site.event else ["error"]
    if site.is_write:
        faults += ["crash", "lost-reply"]
    if site.is_conditional:
        faults.append("conflict")
    return [(site.component, fault) for fault in faults]
