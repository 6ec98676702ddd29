import json
import urllib.request

import pytest

from pytest_spurconform import HarnessError


def ask(replica):
    with urllib.request.urlopen(f"http://{replica.address('health')}") as reply:
        return json.load(reply)


def widget(components, name, **fields):
    metadata = {"name": name, "namespace": components.namespace}
    return {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata, **fields}


def test_what_a_resource_of_a_new_kind_owns_goes_with_it(components, objects, kube, judge):
    owner = objects.create(widget(components, "owner", size=1))
    reference = {"apiVersion": "example.com/v1", "kind": "Widget", "name": "owner"}
    reference["uid"] = owner["metadata"]["uid"]
    metadata = {"name": "owned", "namespace": components.namespace, "ownerReferences": [reference]}
    owned = objects.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})

    kube.delete(owner)

    judge.expect("the ConfigMap is collected", lambda: not kube.refresh(owned))


def test_webhooks_answer_through_their_service(components):
    kube = components.kube
    with pytest.raises(HarnessError, match=r"widgets-\S+ wants a size"):
        kube.create(widget(components, "bad"))

    made = kube.create(widget(components, "good", size=1))

    assert kube.refresh(made | {"apiVersion": "example.com/v2"})["converted"]


def test_webhooks_can_be_made_to_fail(components, webhooks):
    with webhooks.failing() as count_failures:
        with pytest.raises(HarnessError, match="failed calling webhook"):
            components.kube.create(widget(components, "unchecked", size=1))
        assert count_failures() == 1

    components.kube.create(widget(components, "checked", size=1))


def test_each_replica_has_the_same_port_to_itself(components):
    replicas = components["operator"].replicas
    answers = [ask(replica) for replica in replicas]

    assert [replica.crashes for replica in replicas] == [0, 0]
    assert [answer["pod"] for answer in answers] == [replica.name for replica in replicas]
    assert [answer["hostname"] for answer in answers] == [replica.name for replica in replicas]
    assert [answer["listen"] for answer in answers] == [replica.ip for replica in replicas]
    assert answers[0]["memory"] == "1024"


def test_a_config_map_is_refreshed(components, judge):
    replica = components["operator"].replica
    assert ask(replica)["colour"] == "red"
    config = components.kube.resource("v1", "ConfigMap").get("widgets", "widget-system")

    components.kube.patch(config, {"data": {"colour": "blue"}})

    judge.expect("the new colour", lambda: ask(replica)["colour"] == "blue")


def test_a_claim_outlives_a_pod_and_the_service_follows_the_pods(components):
    operator = components["operator"]
    leaving, staying = operator.replicas

    leaving.stop()

    assert ask(staying)["left"] == [leaving.name]
    with pytest.raises(HarnessError, match=f"{staying.name} wants a size"):
        components.kube.create(widget(components, "bad"))
    operator.stop()
    with pytest.raises(HarnessError, match="Service widget-system/widgets has no ready pod"):
        components.kube.create(widget(components, "late", size=1))
