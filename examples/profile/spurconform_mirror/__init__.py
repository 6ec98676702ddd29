"""The contract of an operator that keeps a copy, NAME-copy, of each ConfigMap that is labelled for it."""

from pathlib import Path

from pytest_spurconform import Mutant, Profile

PROFILE = Profile(
    name="mirror",
    prefix="MIR",
    components=["operator"],
    suites="spurconform_mirror.suites",
    fixtures="spurconform_mirror.fixtures",
    reference=Path(__file__).with_name("reference.yaml"),
    mutants=[
        Mutant("ignores-lost-copies", "Acts only when an original changes.", {"MIR-1": "there is no copy"})
    ],
    settings={"label": "example.com/mirror"},
)
