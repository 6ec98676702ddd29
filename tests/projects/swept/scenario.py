import base64

import pytest


@pytest.fixture
def operator(components):
    operator = components["operator"]
    operator.wait("its watch", operator.api.watches)


@pytest.mark.spur_scenario
def test_edits(operator, objects, kube, judge):
    secrets = objects.watch("v1", "Secret", objects.namespace)
    metadata = {"name": "note", "labels": {"copied": "yes"}}
    source = objects.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})

    for text in ("draft", "final"):
        kube.patch(source, {"data": {"text": text}})
        data = {"text": base64.b64encode(text.encode()).decode()}
        judge.expect(
            f"the copy says {text}", lambda data=data: [one["data"] for one in secrets.objects] == [data]
        )


@pytest.mark.spur_scenario
def test_ends_before_the_work_does(operator, objects):
    metadata = {"name": "note", "labels": {"copied": "yes"}}
    objects.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"text": "last"}})
