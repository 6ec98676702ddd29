"""Which timings a run uses, and whose credit it may take."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_spurconform._base.options import Options
from pytest_spurconform.profiles import registry
from pytest_spurconform.run.config import RunConfig
from pytest_spurconform.run.timings import TimingSettings

OWN = {"command": ["./mine"]}


@pytest.fixture
def configure(tmp_path):
    def configure(profiles=None, implementation=None, **options):
        target = {"extends": "reference", "implementation": implementation, "profiles": profiles}
        (tmp_path / "t.yaml").write_text(json.dumps(target))
        return RunConfig(Options(target=str(tmp_path / "t.yaml"), **options))

    return configure


@given(st.sampled_from(list(registry.profiles().values())), st.floats(1e-3, 1e3), st.floats(1e-3, 100))
def test_no_setting_shrinks_a_timing_below_its_floor_or_scales_a_fact(profile, scale, seconds):
    declared = profile.all_timings
    settings = TimingSettings(declared, dict.fromkeys(declared, seconds), scale, of_reference={})

    for name, timing in declared.items():
        used = settings.in_force()[name].seconds
        unscaled = max(seconds, timing.least)
        assert used >= timing.least
        assert settings.overrides()[name] == unscaled
        if timing.kind in ("fact", "stimulus"):
            assert used == unscaled
        elif scale >= 1:
            assert used == unscaled * scale
        elif timing.kind == "window":
            assert used == unscaled


@pytest.mark.parametrize(("scale", "used"), [(0.1, 4), (3, 12)])
def test_scale_stretches_a_target_s_own_timing_and_never_shortens_it(scale, used):
    assert TimingSettings({}, {"calm": 4}, scale, of_reference={}).in_force()["calm"].seconds == used


def test_timing_under_its_floor_is_raised_and_said_so(configure):
    run = configure(timing=[("late-label", "1ms"), ("hold", "1ms")])

    assert run.timing_overrides("spur") == {"late-label": 0.1}
    assert run.timings("nodewright")["hold"] == configure().timings("nodewright")["hold"]
    assert (
        "spur: the timing late-label=0.001s is too short for a sound verdict, so 0.1s is used"
        in run.notices()
    )


def test_reference_s_own_timings_are_no_overrides(configure):
    run = configure()

    assert run.timings("nodewright")["hold"].seconds < 1
    assert not any(run.timing_overrides(profile) for profile in run.profiles)


def test_vendor_s_build_inherits_no_window_deadline_or_period_of_the_reference(configure):
    run = configure(
        {"nodewright": {"components": {"operator": OWN}}, "spur": {"components": {"operator": OWN}}}
    )

    assert [run.timings("nodewright")[name].seconds for name in ("hold", "reaction")] == [7, 15]
    assert run.timings("spur")["heartbeat"].seconds == 30


def test_borrowed_part_brings_its_periods_and_leaves_its_windows(configure):
    timings = configure({"substrate": {"components": {"controller": OWN}}}).timings("substrate")

    assert (timings["retry"].seconds, timings["notice"].seconds) == (0.2, 5)


@pytest.mark.parametrize("name", [{"project": "acme-operator"}, {"organization": "acme"}])
def test_reference_under_another_name_earns_nothing(configure, name):
    renamed = configure(implementation=name)
    itself = configure(implementation={"version": "2"})

    assert all(map(renamed.why_not_applicable, renamed.catalogue.values()))
    assert not any(map(itself.why_not_applicable, itself.catalogue.values()))
