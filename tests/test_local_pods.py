"""How the local cluster stands in for a kubelet."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster.local import container
from pytest_spurconform.cluster.local.pod_files import expand, relocate
from pytest_spurconform.cluster.local.vendor_pod import obstacles, refuse_unsupported

words = st.text("abcXYZ_019", min_size=1, max_size=5)
texts = st.text("$()/\\ab1 =", max_size=12)
environments = st.dictionaries(words, texts, max_size=3)
paths = st.lists(st.text("ab.+-", min_size=1, max_size=3), min_size=1, max_size=3).map(
    lambda parts: "/" + "/".join(parts)
)


@given(texts, environments)
def test_doubling_the_dollars_protects_any_text(text, env):
    assert expand(text.replace("$", "$$"), env) == text


@given(words, texts, environments)
def test_a_value_goes_in_as_it_is_and_is_not_expanded_again(name, value, env):
    assert expand(f"<$({name})$({name})>", env | {name: value}) == f"<{value}{value}>"


@given(words, environments)
def test_unknown_names_and_shell_syntax_stay(name, env):
    text = f"$(no-{name}) ${name} ${{{name}}} $() $({name}"
    assert expand(text, env | {name: "value"}) == text


@given(paths, paths | st.just(""), st.sampled_from(["", "--dir=", 'path: "', "a,"]))
def test_a_path_under_a_mount_moves(mount, rest, lead):
    assert relocate(f"{lead}{mount}{rest}", {mount: Path("/pod")}) == f"{lead}/pod{rest}"


@given(paths)
def test_a_path_that_only_looks_like_a_mount_stays(mount):
    text = f"{mount}x {mount}.bak {mount}-2 /other{mount} .{mount} http://host{mount}"
    assert relocate(text, {mount: Path("/pod")}) == text


@given(paths, paths)
def test_the_innermost_mount_wins_and_nothing_moves_twice(outer, inner):
    mounts = {outer: Path("/outer"), outer + inner: Path(outer, "inner")}
    assert relocate(f"{outer}{inner}/file", mounts) == f"{Path(outer, 'inner')}/file"


UNSUPPORTED_IN_A_POD = {
    "hostAliases": {"hostAliases": [{"ip": "127.0.0.1"}]},
    "resourceClaims": {"resourceClaims": [{"name": "gpu"}]},
    "volumes.nfs": {"volumes": [{"name": "ok", "emptyDir": {}}, {"name": "far", "nfs": {}}]},
}
UNSUPPORTED_IN_A_CONTAINER = {"volumeDevices": {"volumeDevices": [{"name": "disk"}]}}


def plain_pod():
    one = {"readinessProbe": {"httpGet": {}}, "env": [{"name": "A", "valueFrom": {"fieldRef": {}}}]}
    volumes = [
        {"name": kind, kind: {}} for kind in ("emptyDir", "configMap", "secret", "projected", "downwardAPI")
    ]
    return {"initContainers": [dict(one)], "containers": [dict(one)], "volumes": volumes, "hostAliases": []}


@given(
    st.sets(st.sampled_from([*UNSUPPORTED_IN_A_POD, *UNSUPPORTED_IN_A_CONTAINER]), min_size=1),
    st.sampled_from(["initContainers", "containers"]),
)
def test_exactly_the_unsupported_fields_are_refused_by_name(fields, place):
    spec = plain_pod()
    refuse_unsupported(spec)
    for field in fields:
        spec |= UNSUPPORTED_IN_A_POD.get(field, {})
        spec[place][0] |= UNSUPPORTED_IN_A_CONTAINER.get(field, {})

    with pytest.raises(HarnessError) as refusal:
        refuse_unsupported(spec)

    assert f"with {', '.join(sorted(fields))}; remove it" in str(refusal.value)


def probed(answers, **spec):
    """A probe's state at each second, given whether its endpoint answers (y or n) at each second.

    It is `P` while passing, `F` once it has failed, and `-` while it has done neither.
    """
    now, states = 0, ""
    spec = {"periodSeconds": 1, "failureThreshold": 3, "successThreshold": 1} | spec
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(container, "time", SimpleNamespace(monotonic=lambda: now))
        probe = container.Probe(spec, lambda: answers[now] == "y")
        for now in range(len(answers)):  # noqa: B007 (it is the clock)
            probe.tick()
            states += "P" if probe.passing else "F" if probe.has_failed else "-"
    return states


@pytest.mark.parametrize(
    ("spec", "answers", "states"),
    [
        ({}, "nnny", "--FP"),
        ({}, "ynnynnny", "PPPPPPFP"),
        ({"failureThreshold": 1}, "yny", "PFP"),
        ({"successThreshold": 3}, "yynyyy", "-----P"),
        ({"initialDelaySeconds": 2}, "yyy", "--P"),
        ({"initialDelaySeconds": 2}, "nnnnn", "----F"),
        ({"periodSeconds": 2, "failureThreshold": 2}, "ynnnn", "PPPPF"),
    ],
)
def test_probe_thresholds(spec, answers, states):
    assert probed(answers, **spec) == states


@given(st.text("yn", max_size=15), st.integers(1, 4), st.integers(1, 4))
def test_readiness_turns_only_after_a_whole_threshold_in_a_row(answers, failures, successes):
    states = probed(answers, failureThreshold=failures, successThreshold=successes)

    for second, state in enumerate(states):
        so_far = answers[: second + 1]
        assert (state == "P") == (so_far.rfind("y" * successes) > so_far.rfind("n" * failures))


def test_a_sidecar_that_stands_first_is_not_mended_only_by_omitting_the_operator():
    sidecar, manager, setup = ({"name": name, "image": name} for name in ("proxy", "manager", "setup"))
    spec = {"initContainers": [setup], "containers": [sidecar, manager]}

    of_setup, of_manager = obstacles(spec, sidecar, ["./manager"])

    assert "the program of manager, not of proxy, write `container: manager`; else" in of_manager
    assert "omit: [Container/setup]" in of_setup and "container: setup" not in of_setup
