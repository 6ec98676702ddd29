def test_both_deployments_run_under_the_vendors_pod_security_label(components, kube, judge):
    arguments = f"--own --in={components.namespace} --literal=${{namespace}}"
    judge.expect("the added arguments", lambda: f"started with {arguments}\n" in components["front"].log())
    judge.expect("the chart's arguments", lambda: "started with --own\n" in components["back"].log())

    labels = kube.resource("v1", "Namespace").get("shop-system")["metadata"]["labels"]
    assert labels["pod-security.kubernetes.io/enforce"] == "restricted"


def test_a_client_that_ignores_token_file_is_its_service_account(components, judge):
    account = "system:serviceaccount:shop-system:default"
    judge.expect(account, lambda: f"I am {account}" in components["back"].log())


def test_the_chart_was_rendered_for_this_cluster(deployment, kube):
    config_maps = kube.resource("v1", "ConfigMap")

    assert config_maps.get("facts", "shop-system")["data"] == {
        "version": deployment.version,
        "budgets": "true",
        "query": 'up{namespace="${namespace}"}',
    }
    assert config_maps.get("only-for-helm-test", "shop-system") is None
    assert set(deployment.left_out) == {
        "Container/metrics-proxy",
        "Job/certgen",
        "Certificate/front",
        "ServiceMonitor/front",
    }
