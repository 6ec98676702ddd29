def test_component_reaches_the_api_server(components, judge):
    log = components["operator"].log
    judge.expect("both answers", lambda: "the outside answered" in log(), observed=log)

    assert "the API server answered 200" in log()
