"""Which processes count as a build's, when the proxy looks for stalls."""

import pytest

from pytest_spurconform.proxy import scheduling


@pytest.fixture
def machine(monkeypatch, tmp_path):
    monkeypatch.setattr(scheduling, "_PROC", tmp_path)
    monkeypatch.setattr(scheduling, "_FAMILY_SECONDS", -1)

    def put(pid, parent, state="S"):
        (tmp_path / str(pid)).mkdir(exist_ok=True)
        (tmp_path / str(pid) / "stat").write_text(f"{pid} (a (name)) {state} {parent} 0")

    return put


@pytest.mark.parametrize(("adopter", "counts"), [(10, True), (1, False)])
def test_an_orphan_counts_for_whoever_adopts_it(machine, tmp_path, adopter, counts):
    for pid, parent in {1: 0, 10: 1, 11: 10, 12: 11}.items():
        machine(pid, parent)
    sampler = scheduling.Sampler()
    assert not sampler.sample([10])["stood_still"]

    (tmp_path / "11").rename(tmp_path / "gone")
    machine(12, adopter, state="T")

    assert sampler.sample([10])["stood_still"] == counts


def test_a_later_child_counts(machine):
    machine(1, 0)
    machine(10, 1)
    sampler = scheduling.Sampler()
    assert not sampler.sample([10])["stood_still"]

    machine(11, 10, state="T")

    assert sampler.sample([10])["stood_still"]
