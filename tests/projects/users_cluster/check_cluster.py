import yaml
from kubernetes import client


def test_api_client(deployment, api_client):
    namespace = client.CoreV1Api(api_client).read_namespace(deployment.namespace)

    assert namespace.metadata.labels["spurconform.io/owner"] == "custom"


def test_kubeconfig(kube, kubeconfig):
    config = yaml.safe_load(kubeconfig.read_text())

    assert [context["name"] for context in config["contexts"]] == [config["current-context"]]
    assert [cluster["cluster"]["server"] for cluster in config["clusters"]] == [kube.configuration.host]
