import copy
import shutil
from pathlib import Path

import pytest

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.engine import plans, saved_plans
from pytest_spurconform.engine.scenario import Scenario, do

FIRST_RELEASE = Path(__file__).parent / "release-0.1.0" / "sweep" / "plans"
PLAN = """\
apiVersion: spurconform/v1
kind: SweepPlan
scenario: custom/test_it
component: operator
fault: crash
call: {verb: patch, group: '', resource: pods, subresource: ''}
occurrence: 2
"""
CALL = "fault: crash\ncall: {verb: patch, group: '', resource: pods, subresource: ''}"


def test_folder_gives_its_yaml_and_yml_plans(tmp_path):
    stored = sorted(FIRST_RELEASE.iterdir())
    for file, suffix in zip(stored, (".yaml", ".yml", ".YML"), strict=True):
        shutil.copy(file, tmp_path / f"{file.stem}{suffix}")
    (tmp_path / "README.md").write_text("ours")
    (tmp_path / "._a.yaml").write_bytes(b"\0\5\26\7")

    assert [plan.id for plan in saved_plans.load([tmp_path, stored[0]])] == [file.stem for file in stored]


@pytest.mark.parametrize("value", [3, "3", True, "no", None, 1.5, "2024-01-01", [], {"a": [{"b": 0}]}])
def test_scenario_that_a_plan_defines_comes_back_with_its_types(tmp_path, value):
    change = do("change", of="Site shop", changes=[{"at": ["spec", 0], "to": value}])
    like = Scenario(name="operator/made", actions=[change])
    made = Scenario(name="operator/edited", actions=[change, do("compare", like=like)])
    plan = plans.make(made.name, "operator", "none").model_copy(update={"definition": made})
    (tmp_path / "plan.yaml").write_text(plan.as_yaml())

    assert copy.deepcopy(saved_plans.read(tmp_path / "plan.yaml").definition) == made


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_plan_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "plan.yaml").write_text(PLAN, encoding=encoding, newline="\r\n")

    assert (
        str(saved_plans.read(tmp_path / "plan.yaml")) == "operator crashes just after its 2nd patch of pods"
    )


def test_step_pasted_from_a_web_page_is_the_same_step(tmp_path):
    (tmp_path / "plan.yaml").write_text(PLAN.replace(CALL, "fault: cut\nstep: it\xa0runs"), encoding="utf-8")

    assert saved_plans.read(tmp_path / "plan.yaml").step == "it runs"


def test_grpc_plan_may_name_fields_of_the_request(tmp_path):
    call = "fault: error\ncall: {method: RegisterAgent, route: controller, hostname: one}"
    (tmp_path / "plan.yaml").write_text(PLAN.replace(CALL, call))

    assert saved_plans.read(tmp_path / "plan.yaml").call["hostname"] == "one"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("occurrence", "occurence", ":7: unknown key 'occurence'; did you mean 'occurrence'"),
        ("occurrence: 2", "fault: error", ":7: key 'fault' is repeated"),
        ("occurrence: 2", "occurrence: 0", ":7: occurrence: .* greater than or equal to 1"),
        ("subresource", "subresorce", ":6: unknown `call` key 'subresorce'; did you mean 'subresource'"),
        ("group: ''", "verb: get", ":6: key 'verb' is repeated"),
        ("patch", "pach", ":6: unknown verb 'pach'; did you mean 'patch'"),
        ("pods", "Pod", ":6: resource 'Pod' is not a lower-case plural"),
        ("resource: pods, ", "", ":1: `call` needs method, or resource and verb"),
        ("crash", "crsh", ":5: unknown fault 'crsh'; did you mean 'crash'"),
        ("crash", "restart", ":1: the fault restart takes `step`"),
        ("custom/", "", ":3: scenario 'test_it' is not PROFILE/TEST"),
        ("SweepPlan", "SweepReport", ":2: unknown kind 'SweepReport'"),
        ("component: operator\n", "", ":1: component: Field required"),
        (CALL, "fault: error\ncall: {method: Ping, rout: peer}", ":6: .* 'rout'; did you mean 'route'"),
        (CALL, "fault: gap\nevent: {resource: pods, evnt: ADDED}", ":6: .* 'evnt'; did you mean 'event'"),
        (CALL, "fault: gap\nevent: {resource: pods, event: deleted}", ":6: .* did you mean 'DELETED'"),
        (CALL, "fault: conflict\ncall: {verb: get, resource: pods}", ":5: a conflict needs a call"),
        (CALL, "fault: cut\nstep: ''", ":7: a scenario starts only once"),
    ],
)
def test_mistake_is_refused_with_its_line_and_the_mend(tmp_path, old, new, message):
    (tmp_path / "plan.yaml").write_text(PLAN.replace(old, new))

    with pytest.raises(HarnessError, match=rf"plan\.yaml{message}"):
        saved_plans.read(tmp_path / "plan.yaml")
