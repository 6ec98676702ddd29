"""Shards and workers: who runs what."""

import json
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pytest_spurconform._base.options import Options
from pytest_spurconform._base.paths import MANIFESTS
from pytest_spurconform._base.shards import Shard
from pytest_spurconform.cluster.local import isolation
from pytest_spurconform.profiles import registry
from pytest_spurconform.run import shares
from pytest_spurconform.run.config import RunConfig

SECONDS = st.dictionaries(st.text("abcdef", min_size=1, max_size=3), st.integers(0, 90), max_size=30)


@given(SECONDS, st.integers(1, 8))
def test_everything_is_dealt_once_and_no_hand_is_ahead_by_more_than_one_item(seconds, count):
    hands = shares.deal(seconds, count)

    loads = [sum(seconds[name] for name in hand) for hand in hands] or [0]
    assert sorted(name for hand in hands for name in hand) == sorted(seconds)
    assert all(hands) and len(hands) <= count
    assert max(loads) - min(loads) <= max(seconds.values(), default=0)
    assert shares.deal(dict(reversed(seconds.items())), count) == hands


@given(st.lists(SECONDS.filter(bool), min_size=1, max_size=4), st.integers(1, 6), st.sets(st.integers(0, 3)))
def test_a_profile_is_on_two_lanes_only_if_allowed_and_each_has_its_own_cluster(lists, workers, may_split):
    profiles = {str(n): {f"{n}-{id}": s for id, s in seconds.items()} for n, seconds in enumerate(lists)}

    lanes = shares.lanes(profiles, workers, shortest_part={str(n): 4 for n in may_split})

    assert sorted(id for lane in lanes for id in lane.ids) == sorted(
        id for p in profiles.values() for id in p
    )
    assert len(lanes) <= workers
    for name, seconds in profiles.items():
        holders = [lane for lane in lanes if lane.ids & seconds.keys()]
        assert len(holders) == 1 or (int(name) in may_split and all(lane.is_alone for lane in holders))


def test_every_shipped_requirement_has_an_expected_time():
    measured = yaml.safe_load((MANIFESTS / "reference" / "seconds.yaml").read_text())

    assert measured.keys() == registry.catalogue().keys(), "run ci/expected-seconds"


def test_shards_of_the_catalogue_are_even():
    parts = [RunConfig(Options(shard=Shard(number, 3))).expected_seconds() for number in (1, 2, 3)]

    loads = [sum(part.values()) for part in parts]
    assert sorted(id for part in parts for id in part) == sorted(registry.catalogue())
    assert max(loads) < 1.05 * min(loads)


@pytest.mark.parametrize("shard", ["0/3", "4/3", "2", "1/0", "a/b", "1/999", "-1/2"])
def test_bad_shard_is_refused(conform, shard):
    result = conform(f"--spur-shard={shard}")

    assert result.ret == 4
    assert "is not a shard such as 2/3" in result.text


def test_each_of_the_users_own_tests_is_in_one_shard(pytester):
    pytester.makepyfile(test_mine="\n".join(f"def test_{n}(): pass" for n in range(5)))

    runs = [pytester.runpytest_subprocess(f"--spur-shard={n}/2", "-v", "test_mine.py") for n in (1, 2)]

    passed = [[line.split()[0] for line in run.outlines if " PASSED" in line] for run in runs]
    assert sorted(passed[0] + passed[1]) == [f"test_mine.py::test_{n}" for n in range(5)]
    assert sorted(map(len, passed)) == [2, 3]


@pytest.mark.cluster
def test_shards_merge_into_the_whole_and_a_missing_one_shows(pytester, conform, on_shared_cluster):
    def merged(*folders):
        pytester.run(sys.executable, "-m", "pytest_spurconform", "report", *folders, "--output=merged")
        report = yaml.safe_load(Path("merged/report.yaml").read_text())
        return {one["id"] for one in report["results"] if one["outcome"] == "passed"}

    for number in (1, 2, 3):
        result = conform("--spur-only=SCH-1,SCH-2", "--spur-profile=scheduler", f"--spur-shard={number}/3")
        assert result.ret == 0
        Path("out").rename(f"part-{number}")

    assert merged("part-1", "part-2", "part-3") == {"SCH-1", "SCH-2"}
    assert len(merged("part-1", "part-3")) == 1


@pytest.mark.cluster
@pytest.mark.parametrize(("plain", "clusters"), [("", 2), ("1", 1)], ids=["isolated", "sharing-ports"])
def test_one_profile_of_a_vendor_overlaps_if_its_copies_cannot_meet(
    pytester, conform, monkeypatch, plain, clusters
):
    monkeypatch.setenv(isolation.SWITCH, plain)
    if not plain and isolation.losses():
        pytest.skip("this machine cannot give a pod its own address and files")
    own = {"command": [sys.executable, "-m", "pytest_spurconform.reference", "controller"]}
    target = {"extends": "reference", "profiles": {"scheduler": {"components": {"scheduler": own}}}}
    pytester.makefile(".yaml", target=json.dumps(target | {"implementation": {"project": "mine"}}))
    pytester.makepyfile(
        note_servers="""
        def pytest_runtest_call(item):
            with open("servers", "a") as file:
                print(item.funcargs["spur_trial"].deployment.kube.configuration.host, file=file)
    """
    )

    result = conform("--spur-target=target.yaml", "--spur-profile=scheduler", "-n2", "-pnote_servers")

    assert result.report["verdict"] == "conformant"
    assert len(set(Path("servers").read_text().split())) == clusters
