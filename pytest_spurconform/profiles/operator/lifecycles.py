"""The cases that come of what the samples have: their children, their pods and what they refer to."""

import json

from pytest_spurconform import specs
from pytest_spurconform.engine import plans
from pytest_spurconform.engine.recording import Recording
from pytest_spurconform.engine.scenario import Scenario, do
from pytest_spurconform.history.records import ApiCall, Json, Observed
from pytest_spurconform.kube.client import name_of
from pytest_spurconform.oracles import family, objects
from pytest_spurconform.oracles.noise import StableNames, masked
from pytest_spurconform.profiles.operator import generated, generated_spec, readiness, scenarios
from pytest_spurconform.profiles.operator.actions.children import tampering
from pytest_spurconform.profiles.operator.cases import Rounds
from pytest_spurconform.profiles.operator.copies import CannotApply
from pytest_spurconform.profiles.operator.examiner import Examiner
from pytest_spurconform.profiles.operator.samples import as_data
from pytest_spurconform.profiles.operator.scenarios import CREATE, CREATION, DELETION, scenario
from pytest_spurconform.testing.objects import title_of

_MOST_OF_A_SORT = 12
_MISHAPS = {"evict": "is evicted", "lose": "loses its Node", "drain": "is drained", "fail": "fails"}


def repairs(examiner: Examiner) -> Rounds:
    """First with the watches whole, and then for one child with a gap in them."""
    run = examiner.baselines(examiner.life)[0]
    stable = StableNames(run.history)
    mounted = family.mounted_claims(run.history)
    children = [
        one for one in _own_children(examiner, run) if one.uid not in mounted and one.kind != "Namespace"
    ]
    chosen: list[tuple[Scenario, str, str]] = []
    for child in children[:_MOST_OF_A_SORT]:
        name = stable.of(child)
        steps = [
            ("remove_child", "deleted", "DELETED"),
            *[("change_child", "changed", "MODIFIED")] * bool(tampering(child.object)),
        ]
        for action, done, event in steps:
            made = scenario(
                f"{name} is {done}", f"{name} is {done}", do(action, child=name), set_up=examiner.life.actions
            )
            chosen.append((made, child.resource, event))
    if not chosen:
        raise CannotApply("the operator makes no lasting object for these samples")
    first = [examiner.case(made) for made, _, _ in chosen]
    yield first
    if examiner.have_passed(first):
        component = examiner.acting_components()[0]
        watched = examiner.points(examiner.life)[0].watched(component)
        gaps = {event: (made, resource) for made, resource, event in reversed(chosen) if resource in watched}
        yield [
            examiner.case(
                made, plans.make(made.name, component, "gap", event={"resource": resource, "event": event})
            )
            for event, (made, resource) in gaps.items()
        ]


def deletions(examiner: Examiner) -> Rounds:
    examiner.require(DELETION)
    chosen = [scenarios.FOREGROUND, scenarios.SLOW_FOREGROUND, scenarios.ORPHANING, scenarios.AT_ONCE]
    chosen += [scenarios.BEFORE_READY, scenarios.WITH_THE_NAMESPACE]
    if edit := do("edit", number=1) if examiner.files.edits else generated.any_edit(examiner):
        about = "the samples are deleted in the middle of an edit"
        chosen.append(
            scenario("deleted in mid-edit", about, edit, *scenarios.LEFTOVERS.actions, set_up=CREATE)
        )
    plain = examiner.baselines(DELETION)[0]
    if family.left_behind(
        plain.history, plain.made_at, plain.samples, examiner.spec.retains
    ):  # OP-10's finding
        chosen = [
            one.model_copy(update={"actions": [it for it in one.actions if it.do != "no_child_left"]})
            for one in chosen
        ]
    yield list(map(examiner.case, chosen))


def lost_pods(examiner: Examiner) -> Rounds:
    run = examiner.baselines(examiner.life)[0]
    stable = StableNames(run.history)
    pods = {masked(stable(one.name)): one for one in _own_children(examiner, run) if one.kind == "Pod"}
    if not pods:
        raise CannotApply("the operator runs no lasting pod itself")
    chosen = []
    for pod in list(pods.values())[: _MOST_OF_A_SORT // len(_MISHAPS)]:
        can_fail = pod.object["spec"]["restartPolicy"] == "Never" and not examiner.runner.has_real_pods
        for how in (how for how in _MISHAPS if can_fail or how != "fail"):
            about = f"pod {stable(pod.name)} {_MISHAPS[how]}"
            chosen.append(
                scenario(
                    about,
                    about,
                    do("disturb_pod", pod=stable(pod.name), how=how),
                    set_up=examiner.life.actions,
                )
            )
    yield list(map(examiner.case, chosen))


def unready_pods(examiner: Examiner) -> Rounds:
    run = examiner.baselines(examiner.life)[0]
    alive = objects.alive(run.history, run.steps[1].time)
    if examiner.runner.has_real_pods:
        raise CannotApply("pods that really run cannot be made unready; use --spur-cluster local")
    if not any(one.kind == "Pod" and not family.is_task(one) for one in alive):
        raise CannotApply("the samples have no lasting pod")
    states = [readiness.of(one.object, None).state for one in alive if one.uid in run.samples]
    if not examiner.spec.ready and "ready" not in states:
        raise CannotApply("the samples' status never says that they are ready")
    pod = StableNames(run.history)(
        next(one.name for one in alive if one.kind == "Pod" and not family.is_task(one))
    )
    actions = [
        do("disturb_pod", pod=pod, how="lose"),
        do("ready", what="it says ready again", needs_work=False),
    ]
    replaced = scenario("a pod is replaced", f"pod {pod} is replaced", *actions, set_up=CREATE)
    yield [examiner.case(scenarios.UNREADY_PODS), examiner.case(replaced)]


def late_dependencies(examiner: Examiner) -> Rounds:
    chosen = []
    for title in map(title_of, _referred_to(examiner)):
        actions = [
            do("create", without=title),
            do("ready_if_it_can"),
            do("create"),
            do("ready", needs_work=False),
        ]
        about = f"{title} comes after what refers to it"
        chosen.append(scenario(f"{title} comes last", about, *actions, do("compare", like=CREATION)))
    if not chosen:
        raise CannotApply("no sample refers to another")
    yield list(map(examiner.case, chosen))


def changed_references(examiner: Examiner) -> Rounds:
    changed = {title_of(obj): change for obj in _referred_to(examiner) if (change := _another_value(obj))}
    if not changed:
        raise CannotApply("no sample names a Secret or ConfigMap that is among the samples")
    fresh = {title: generated_spec.fresh(title, change) for title, change in changed.items()}
    examiner.make_baselines([CREATION, *fresh.values()])
    chosen = []
    for title, made in fresh.items():
        if generated.effects(examiner, CREATION, made, besides=title):
            actions = [do("change", of=title, changes=changed[title]), do("compare", like=made)]
            chosen.append(scenario(f"{title} changes", f"{title} is changed", *actions, set_up=CREATE))
    if not chosen:
        raise CannotApply(f"nothing is made from the values of {', '.join(changed)}")
    yield list(map(examiner.case, chosen))


def _own_children(examiner: Examiner, run: Recording) -> list[Observed]:
    made = {change.uid for change in family.made_by_components(run.history, run.made_at)}
    children = [one for one in family.children(run.history, run.made_at, run.samples) if one.uid in made]
    return [
        one
        for one in children
        if not (family.is_record(one) or family.is_task(one, examiner.spec.long_lived_pods))
    ]


def _referred_to(examiner: Examiner) -> list[Json]:
    """The samples that another names, or that the operator asks for by name while it has another."""
    run = examiner.baselines(examiner.life)[0]
    custom = examiner.runner.stage.observer.deployment.context.installation.custom_resources
    read = {call.name for call in run.history.of(ApiCall) if call.verb == "get"}
    samples = [obj for obj in examiner.files.objects if obj["kind"] != "Namespace"]
    found = []
    for obj in samples:
        others = [
            {key: value for key, value in one.items() if key != "metadata"}
            for one in samples
            if one is not obj
        ]
        is_read = name_of(obj) in read and not examiner.files.is_subject(obj, custom)
        if is_read or json.dumps(name_of(obj)) in json.dumps(others, default=str):
            found.append(obj)
    return found[:_MOST_OF_A_SORT]


def _another_value(obj: Json) -> list[Json] | None:
    """Its shortest value gets another last character: a long one may be a file that must still parse."""
    if obj["kind"] not in ("Secret", "ConfigMap") or obj.get("immutable"):
        return None
    values = [
        (section, key, str(value))
        for section in ("data", "stringData")
        for key, value in (obj.get(section) or {}).items()
    ]
    if not values:
        return None
    section, key, _ = min(values, key=lambda entry: len(entry[2]))
    is_encoded = obj["kind"] == "Secret" and section == "data"
    return as_data([specs.Change((section, key), "Y2hhbmdlZDI=" if is_encoded else "changed2")])
