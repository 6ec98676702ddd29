"""A user's typed tests. mypy must refuse each line that ends in `# wrong`, and no other."""

from pathlib import Path

from pytest_spurconform import (
    Component,
    Deployment,
    Judge,
    Kube,
    Leadership,
    Nodes,
    Objects,
    Profile,
    Replica,
    Rule,
    Spur,
    Trial,
    requirement,
)

from pytest_spurconform import Nonsense  # wrong  # noqa: F401  # isort: skip

PROFILE = Profile("db", prefix="DB", reference=Path("reference.yaml"))
MISTYPED = Profile("db", prefixes="DB")  # wrong


@requirement("DB-1", source="here", judges=["operator"])
def test_right(
    components: Deployment,
    judge: Judge,
    objects: Objects,
    nodes: Nodes,
    kube: Kube,
    leadership: type[Leadership],
) -> None:
    operator: Component = components["operator"]
    rule: Rule = operator.api.fail(503, verb=["create", "update"], resource="pods", times=1, must_fire=False)
    with operator.api.gap(resource="pods", event="DELETED"), operator.grpc.hold("Get", reply=True, name="a"):
        rule.wait_until_fired(within=judge.timings["reaction"] * 2)
    leader: Replica = leadership(operator).hand_over(kill=True)
    name: str = judge.expect("a Node", lambda: nodes.create(cpus=2))
    assert [call.resource for call in leader.api.calls(name=name, since=components.now())]
    assert kube.refresh(objects.create({}))


def test_wrong(components: Deployment, judge: Judge, spur: Spur, spur_trial: Trial) -> None:
    api = components["operator"].api
    api.fail(verbs="create")  # wrong
    api.hold(verb="post")  # wrong
    api.drop(times="1")  # wrong
    api.gap(event="deleted")  # wrong
    api.calls(times=1)  # wrong
    api.events(nmae="a")  # wrong
    components["operator"].grpc.fail("Get", code="GONE")  # wrong
    judge.expect("rain", lambda: True, within="5s")  # wrong
    spur.remove_nodes("a")  # wrong
    spur_trial.nodes.create(cores=2)  # wrong
    requirement("DB-2")  # wrong
