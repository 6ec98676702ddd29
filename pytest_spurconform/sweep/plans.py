"""Turns what the components did in two clean runs into the faults that are worth trying."""

import itertools
from collections.abc import Iterator

from pydantic import Field

from pytest_spurconform.history.records import Call, Note, RpcCall
from pytest_spurconform.oracles.states import state_changes
from pytest_spurconform.report.model import Model
from pytest_spurconform.sweep.faults import KINDS
from pytest_spurconform.sweep.injection import StepInjection
from pytest_spurconform.sweep.model import Fault, SweepPlan
from pytest_spurconform.sweep.sites import CHATTER, Site, call_sites, is_write, step_sites
from pytest_spurconform.testing.trial import Trial


class Trace(Model):
    sites: list[Site] = Field(default_factory=list)
    # By component, the faults that it can have between two steps.
    step_faults: dict[str, list[Fault]] = Field(default_factory=dict)


def trace_of(trial: Trial, began: float, steps: list[tuple[float, str]]) -> Trace:
    """`steps` holds the time at which each of the scenario's waits ended, and its masked text."""
    trial.deployment.flush()
    history = trial.history
    trace = Trace()
    changes = [note.time for note in [*history.of(Note), *state_changes(history)] if note.kind == "change"]
    changes += [call.time for call in history.of(RpcCall, began) if is_write(call)]
    for name, component in trial.deployment.components.items():
        events = component.api.events(since=began, event=["ADDED", "MODIFIED", "DELETED"])
        events = [event for event in events if not CHATTER.fullmatch(event.resource)]
        changes += [event.time for event in events]
        trace.sites += call_sites(name, [call for call in history.of(Call, began) if call.component == name])
        # The first of each sort. A later one would need a count, which batching makes unsteady.
        for resource, type in dict.fromkeys((event.resource, event.event) for event in events):
            trace.sites.append(Site(component=name, event={"resource": resource, "event": type}))
        trace.step_faults[name] = [
            fault
            for fault, kind in KINDS.items()
            if issubclass(kind, StepInjection) and kind.suits(component, trial.deployment)
        ]
    trace.sites += step_sites(began, steps, changes)
    return trace


def derive(scenario: str, first: Trace, second: Trace) -> list[SweepPlan]:
    """One plan of each kind of fault, then a second of each and so on, so that a short budget tries some of all."""
    # What only one of the runs did is noise, and a fault that waits for it may never fire.
    reach = {_shape(site): site.occurrence for site in sorted(second.sites, key=lambda site: site.occurrence)}
    sites = [site for site in first.sites if site.occurrence <= reach.get(_shape(site), 0)]
    sites.sort(key=lambda site: site.call is not None and not site.is_write)
    by_fault = [_plans_of(fault, scenario, sites, first) for fault in KINDS]
    turns = itertools.chain(*itertools.zip_longest(*by_fault))
    return list({plan.id: plan for plan in turns if plan}.values())


def _shape(site: Site) -> str:
    return site.model_dump_json(include={"component", "call", "event", "step"})


def _plans_of(fault: Fault, scenario: str, sites: list[Site], trace: Trace) -> Iterator[SweepPlan]:
    suited = [name for name, faults in trace.step_faults.items() if fault in faults]
    for site in filter(KINDS[fault].fits, sites):
        for component in [site.component] if site.step is None else suited:
            yield SweepPlan(
                api_version="spurconform/v1",
                kind="SweepPlan",
                scenario=scenario,
                component=component,
                fault=fault,
                **site.trigger,
            )
