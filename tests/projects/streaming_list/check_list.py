def test_list_is_whole_and_rules_act_on_what_follows_it(deployment, objects, judge):
    def create(name):
        metadata = {"name": name, "namespace": deployment.namespace, "labels": {"listed": "yes"}}
        objects.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})

    operator = deployment["operator"]
    create("before")
    lost = operator.api.drop_events(resource="configmaps", times=1)
    deployment.start()
    judge.expect("the end of the list", lambda: "END OF LIST" in operator.log(), observed=operator.log)

    create("lost")
    lost.wait_until_fired()
    create("after")

    judge.expect("the last event", lambda: "ADDED after" in operator.log(), observed=operator.log)
    assert operator.replica.log().splitlines() == ["ADDED before", "END OF LIST", "ADDED after"]
    assert len(operator.api.calls(resource="configmaps", relist=True)) == 1
