"""What a correct build, too, may show. Each rule has a name and a reason, and a result lists those that it used."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from pytest_spurconform.engine.expected import Expected
from pytest_spurconform.engine.recording import Recording
from pytest_spurconform.history.records import Observed, RpcCall, StepEnded
from pytest_spurconform.oracles import alarms, crashes, edits, family, lifetimes, objects
from pytest_spurconform.oracles.noise import StableNames, masked
from pytest_spurconform.oracles.symptom import DIFFERENCES, NEVER_RIGHT, Symptom

_CUT_OFF = ("gap", "hide", "cut", "usurp", "stale", "watch-error", "watch-hang")
_FAILED_CALLS = ("error", "lost-reply")
_STAMP = re.compile(
    r"(?i)revision|generation|restart|timestamp|(updated|created|modified)[-_]?at"
    r"|(?<![a-z])last|(?-i:Last)"  # as a word, and not as in "elastic"
)
_HASH = re.compile(r"(?i)hash|checksum|digest")


@dataclass
class Context:
    run: Recording
    expected: Expected
    step: StepEnded | None = None
    """At which a difference was seen."""
    differences: Sequence[Symptom] = ()

    @property
    def is_by_another_path(self) -> bool:
        return bool(self.step and self.step.like != self.run.job.scenario.name)

    @property
    def baselines(self) -> list[Recording]:
        return self.expected.baselines[(self.step and self.step.like) or self.run.job.scenario.name]

    @cached_property
    def kinds_of_kubernetes(self) -> set[str]:
        """Of which only Kubernetes' own controllers have made objects."""
        runs = [self.run, *self.baselines[:1]]
        made = {one.kind for run in runs for one in family.made_by_components(run.history, run.history.start)}
        return {"Pod", "PersistentVolumeClaim", "ReplicaSet", "Endpoints"} - made

    @cached_property
    def differences_of_specs(self) -> list[Symptom]:
        own = {one.kind for one in self.run.history.of(Observed) if one.uid in self.run.samples}
        return [one for one in self.differences if _kind(one) in own and ".spec." in one.field]

    @cached_property
    def is_refused(self) -> bool:
        """The user was shown a failure after the scenario's last edit, and the baselines show none like it."""
        assert self.step
        changes = [edit.change.time for edit in edits.edits_of(self.run.history) if edit.verb == "edits"]
        since = max((time for time in changes if time <= self.step.time), default=math.inf)
        usual = {
            one.key for baseline in self.baselines for one in alarms.standing(baseline.history, 0, math.inf)
        }
        return any(one.key not in usual for one in alarms.standing(self.run.history, since, self.step.time))


@dataclass(frozen=True)
class Rule:
    name: str
    reason: str
    allows: Callable[[Symptom, Context], object]

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}"


RULES: list[Rule] = []
PATH_RULES: list[Rule] = []
"""For a state that was reached by another path than the baselines', such as an edit."""


def rule_for(symptom: Symptom, context: Context) -> Rule | None:
    rules = [*RULES, *PATH_RULES] if context.is_by_another_path else RULES
    return next((rule for rule in rules if rule.allows(symptom, context)), None)


def _rule(rules: list[Rule]) -> Callable[[Callable[[Symptom, Context], object]], None]:
    def add(allows: Callable[[Symptom, Context], object]) -> None:
        rules.append(Rule(allows.__name__.replace("_", "-"), (allows.__doc__ or "").rstrip("."), allows))

    return add


@_rule(RULES)
def failure_is_shown(symptom: Symptom, context: Context) -> bool:
    """The user may be told of any fault but a routine conflict."""
    return symptom.kind == "alarm" and context.run.fault != "conflict"


@_rule(RULES)
def exits_when_cut_off(symptom: Symptom, context: Context) -> bool:
    """A new process is one way to get a Lease, a connection or a fresh list back."""
    run = context.run
    has_outage = any(action.do == "outage" for action in run.job.scenario.actions)
    if symptom.kind == "panic":  # some builds step down that way
        is_usurped = (
            run.job.plan and run.fault == "usurp" and symptom.subject.startswith(f"{run.job.plan.component} ")
        )
        return bool(is_usurped) or has_outage
    is_the_faulted = run.job.plan is None or symptom.subject == run.job.plan.component
    return symptom.kind == "exit" and is_the_faulted and (run.fault in _CUT_OFF or has_outage)


@_rule(RULES)
def exits_at_start_up(symptom: Symptom, context: Context) -> bool:
    """To exit is a usual answer to a failed election, and to any failed call before the first watch."""
    hit = context.run.hit
    if (
        symptom.kind != "exit"
        or context.run.fault not in _FAILED_CALLS
        or not hit
        or hit.component != symptom.subject
    ):
        return False
    return hit.facts.get("resource") == "leases" or crashes.is_at_start_up(context.run.history, hit)


@_rule(RULES)
def exits_with_its_peer(symptom: Symptom, context: Context) -> bool:
    """A new process is one way to connect again to a gRPC peer that a fault has hit."""
    plan = context.run.job.plan
    if symptom.kind != "exit" or not plan or symptom.subject == plan.component:
        return False
    return any(run.history.of(RpcCall, since=0) for run in [context.run, *context.baselines])


@_rule(RULES)
def missed_its_defaults(symptom: Symptom, context: Context) -> bool:
    """An object that an optional webhook did not see rightly ends otherwise."""
    return context.run.fault == "webhook" and symptom.kind not in (*NEVER_RIGHT, "restless", "piling")


@_rule(RULES)
def copies_the_annotation(symptom: Symptom, context: Context) -> bool:
    """A build may hand the other writer's annotation on to its children."""
    marks = (edits.OTHER_WRITERS_MARK, edits.PASSING_MARK)
    return context.run.fault == "conflict" and any(mark in symptom.subject + symptom.found for mark in marks)


@_rule(RULES)
def only_the_hidden_state_made_it(symptom: Symptom, context: Context) -> bool:
    """What only a state that the build never saw called for is rightly missing."""
    plan = context.run.job.plan
    if symptom.kind != "missing" or not plan or plan.fault != "hide":
        return False
    baseline = context.baselines[0]
    steps = baseline.steps
    first = [(step.text, step.occurrence) for step in context.run.steps].index(
        (plan.step or "", plan.occurrence)
    )
    start, end = (
        steps[min(first, len(steps) - 1)].time,
        steps[min(first + (plan.waits or 0), len(steps) - 1)].time,
    )
    stable = StableNames(baseline.history)
    added = [change for change in objects.changes(baseline.history, start, end) if change.type == "ADDED"]
    return any(symptom.subject in (stable.of(change), f"{change.kind} *") for change in added)


@_rule(RULES)
def acted_on_the_old_spec(symptom: Symptom, context: Context) -> bool:
    """Any build acts on a stale view for a while. Only what it deletes on the strength of that is lost."""
    run = context.run
    if symptom.kind != "remade" or run.fault != "stale":
        return False
    return symptom.subject not in lifetimes.deleted_by_components(
        run.history, run.fault_began, run.fault_ended
    )


@_rule(RULES)
def remade_before_the_fault(symptom: Symptom, context: Context) -> bool:
    """What was made again before the fault came is not the fault's doing."""
    run = context.run
    if symptom.kind != "remade" or not run.fault_began:
        return False
    later = run.history.of(Observed, run.fault_began)
    return not any(one.type == "ADDED" and one.kind == _kind(symptom) for one in later)


@_rule(RULES)
def a_scratch_object_goes(symptom: Symptom, context: Context) -> bool:
    """An object that lasts in no run of the plain samples may go at any time."""
    if symptom.kind != "touched" or not symptom.text.endswith(" is deleted"):
        return False
    subject = StableNames(context.run.history)(symptom.text).removesuffix(" is deleted")
    plain = context.expected.baselines[context.expected.plain]
    lives = [has_lasted for run in plain for has_lasted in run.lives.get(subject, [])]
    return bool(lives) and not any(lives)


@_rule(RULES)
def helm_starts_over(symptom: Symptom, context: Context) -> bool:
    """Helm removes a release whose install failed, and installs it again."""
    if symptom.kind != "remade" or context.run.fault not in (*_FAILED_CALLS, "conflict", "crash"):
        return False
    return any(map(objects.is_helm_release, context.run.history.of(Observed)))


@_rule(RULES)
def a_spare_revision(symptom: Symptom, context: Context) -> bool:
    """A ControllerRevision sets nothing off, and goes with its owner."""
    return symptom.kind == "extra" and _kind(symptom) == "ControllerRevision"


@_rule(PATH_RULES)
def status_remembers(symptom: Symptom, context: Context) -> bool:
    """A status may tell how things got there, as long as no condition or phase is left naming a failure."""
    condition = re.search(r"\.status\.conditions\[(\w+)]$", symptom.field)
    is_left_bad = condition and alarms.is_bad(condition[1], symptom.found)
    has_failed = symptom.field.endswith((".status.phase", ".status.state")) and alarms.names_a_failure(
        symptom.found
    )
    return ".status." in symptom.field and not (is_left_bad or has_failed)


@_rule(PATH_RULES)
def follows_from_its_owner(symptom: Symptom, context: Context) -> bool:
    """Kubernetes makes pods and claims from a workload, which is compared itself."""
    return _kind(symptom) in context.kinds_of_kubernetes


@_rule(PATH_RULES)
def stamps_remember(symptom: Symptom, context: Context) -> bool:
    """A label, annotation or variable may hold a revision, a hash or the time of a restart."""
    key = re.search(r"\.(?:labels|annotations)\.(.*)|\.env\[(.*?)]", symptom.field)
    # In a pod's template, a hash is how a change to its settings gets there.
    is_a_note = bool(_HASH.search(symptom.field)) and ".template." not in symptom.field
    return bool(key and (is_a_note or _STAMP.search(key[1] or key[2])))


@_rule(PATH_RULES)
def keeps_records(symptom: Symptom, context: Context) -> bool:
    """Revisions, requests and Jobs stay as a record, and the kinds in `retains` stay by design."""
    is_retained = symptom.kind == "extra" and _kind(symptom).casefold() in map(
        str.casefold, context.expected.retains
    )
    return is_retained or family.is_record_kind(_kind(symptom))


@_rule(PATH_RULES)
def is_numbered(symptom: Symptom, context: Context) -> bool:
    """A child may have a count or a hash in its name, if there are as many of them."""
    if symptom.kind not in ("missing", "extra"):
        return False
    whole = [one for one in context.differences if one.kind != "field"]
    alike = Counter(one.kind for one in whole if masked(one.subject) == masked(symptom.subject))
    return alike["missing"] == alike["extra"]


@_rule(PATH_RULES)
def volumes_only_grow(symptom: Symptom, context: Context) -> bool:
    """A volume cannot shrink, and a claim or Secret that is no longer needed may stay for its data."""
    is_undone = context.step and context.step.occurrence > 1
    is_size = symptom.field.endswith("resources.requests.storage")
    return bool(is_size and is_undone) or (
        symptom.kind == "extra" and _kind(symptom) in ("PersistentVolumeClaim", "Secret")
    )


@_rule(PATH_RULES)
def edit_is_refused(symptom: Symptom, context: Context) -> bool:
    """A build may turn an edit down, if a condition, a phase or a Warning says so."""
    return symptom.kind in DIFFERENCES and context.run.job.scenario.is_generated and context.is_refused


@_rule(PATH_RULES)
def drops_empty_values(symptom: Symptom, context: Context) -> bool:
    """A build that writes the resource back may leave out what is false or zero."""
    return _is_empty(symptom) and symptom in context.differences_of_specs


@_rule(PATH_RULES)
def specs_differ(symptom: Symptom, context: Context) -> bool:
    """Defaults that were written into the resource make it another spec, which may have other children."""
    return not all(map(_is_empty, context.differences_of_specs))


@_rule(PATH_RULES)
def adopts_an_old_child(symptom: Symptom, context: Context) -> bool:
    """To adopt an old child in time saves it. Whether one that goes all the same is put back is OP-17's to judge."""
    owners: defaultdict[str, set[str]] = defaultdict(set)
    for change in context.run.history.of(Observed) if symptom.kind == "missing" else ():
        metadata = change.object["metadata"]
        if change.kind == _kind(symptom) and "deletionTimestamp" in metadata:
            owners[change.uid] |= {owner["uid"] for owner in metadata.get("ownerReferences") or []}
    return any(len(found.intersection(context.run.samples)) > 1 for found in owners.values())


def _is_empty(symptom: Symptom) -> bool:
    return {symptom.expected, symptom.found} <= {"", "False", "0"}


def _kind(symptom: Symptom) -> str:
    return symptom.field.partition(".")[0]
