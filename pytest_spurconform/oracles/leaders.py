"""Who held a Lease when, and who wrote without it."""

import re
from collections import defaultdict
from dataclasses import dataclass

from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import ApiCall, LeaseTaken, Observed, Restart
from pytest_spurconform.oracles.symptom import Symptom
from pytest_spurconform.oracles.writes import writes_in

# Older electors keep their record in this annotation of a ConfigMap.
LOCK_ANNOTATION = "control-plane.alpha.kubernetes.io/leader"
_CHATTER = re.compile(r"events|leases|(token|selfsubject(rules)?|(self|local)?subjectaccess)reviews")
_CHATTER_GROUPS = re.compile(r"|(events|coordination|authentication|authorization)\.k8s\.io")
IN_FLIGHT_SECONDS = 0.25  # two proxies' clocks are only so close


@dataclass(frozen=True)
class _Term:
    start: float
    holder: str  # a replica, "an outsider", or "" while it is free


def is_chatter(call: ApiCall) -> bool:
    """Best-effort, periodic or never stored: no state hangs on it."""
    is_never_state = call.facts.get("is_lock") or call.is_dry_run
    return bool(is_never_state) or is_chatter_resource(call.resource, call.facts.get("group", ""))


def is_chatter_resource(resource: str, group: str = "") -> bool:
    return not resource or bool(_CHATTER.fullmatch(resource) and _CHATTER_GROUPS.fullmatch(group))


def takes_a_lock(call: ApiCall) -> bool:
    """Whether it takes or renews a Lease, or an older elector's ConfigMap."""
    return call.has_succeeded and bool(call.lease_holder or call.facts.get("is_lock"))


def locks(history: History) -> dict[tuple[str, str, str], str]:
    """By resource, namespace and name, each lock that was ever taken, with the component that took it."""
    calls = filter(takes_a_lock, history.of(ApiCall, since=0))
    return {(call.resource, call.namespace, call.name): call.component for call in calls}


def leases_of(history: History, component: str) -> list[str]:
    """Those that it has taken, as `namespace/name`."""
    taken = [place for place, taker in locks(history).items() if taker == component]
    return [f"{namespace}/{name}" for resource, namespace, name in taken if resource == "leases"]


def awaits_a_lease(history: History) -> bool:
    """Whether a component has asked for its Lease since it last started, and no replica has yet got it."""
    started = {restart.component: restart.time for restart in history.of(Restart)}
    calls = [call for call in history.of(ApiCall) if call.time >= started.get(call.component, 0)]
    leading = {call.component for call in calls if takes_a_lock(call)}
    asking = [call for call in calls if call.component not in leading and call.verb == "get"]
    asking = [call for call in asking if call.resource in ("leases", "configmaps")]
    known = locks(history) if asking else {}
    return any(known.get((call.resource, call.namespace, call.name)) == call.component for call in asking)


def writes_without_the_lease(history: History) -> list[Symptom]:
    """Accepted writes to the trial's objects, by a replica that held none of the Leases that it asks for."""
    terms = _terms(history)
    contested = defaultdict(set)
    for call in history.of(ApiCall, since=0):
        if call.resource == "leases" and (call.namespace, call.name) in terms:
            contested[call.replica].add((call.namespace, call.name))
    own = {(change.resource, change.name) for change in history.of(Observed)}
    symptoms = {}
    for call in writes_in(history):
        if not call.has_succeeded or is_chatter(call) or call.changed_nothing:
            continue
        if call.name and (call.resource, call.name) not in own:
            continue
        holders = [_holders_around(terms[lease], call.time) for lease in contested[call.replica]]
        if holders and all(around and around.isdisjoint({call.replica, ""}) for around in holders):
            text = f"a replica of {call.component} writes {call.resource} while another holds the Lease"
            symptoms[call.component] = Symptom("not leading", call.component, text)
    return list(symptoms.values())


def _terms(history: History) -> dict[tuple[str, str], list[_Term]]:
    terms = defaultdict(list)
    for call in history.of(ApiCall):
        if call.lease_holder is not None:
            holder = call.replica if call.lease_holder else ""
            terms[call.namespace, call.name].append(_Term(call.time, holder))
    for taken in history.of(LeaseTaken):
        terms[taken.namespace, taken.name].append(_Term(taken.time, "an outsider"))
    return {lease: sorted(found, key=lambda term: term.start) for lease, found in terms.items()}


def _holders_around(terms: list[_Term], time: float) -> set[str]:
    """Empty if the history does not say."""
    earlier = [term for term in terms if term.start < time - IN_FLIGHT_SECONDS]
    near = [term for term in terms if abs(term.start - time) <= IN_FLIGHT_SECONDS]
    return {term.holder for term in [earlier[-1], *near]} if earlier else set()
