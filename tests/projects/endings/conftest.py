import pytest


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    result = yield
    assert pyfuncitem.name != "test_plugin_asserts"
    return result


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if item.name == "test_plugin_overrules" and call.when == "call":
        report.outcome = "failed"
        report.longrepr = "overruled"
    return report
