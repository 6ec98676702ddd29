"""The profile's vocabulary for tests."""

from typing import Any

import pytest
from pytest_spurconform import Trial


class Mirror:
    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._maps = trial.objects.watch("v1", "ConfigMap", trial.objects.namespace)

    def create_original(self) -> str:
        name = self._trial.objects.name("original")
        metadata = {"name": name, "labels": {self._trial.deployment.settings["label"]: "true"}}
        self._trial.objects.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
        return name

    def copy_of(self, original: str) -> dict[str, Any] | None:
        return self._maps.get(f"{original}-copy")

    def delete_copy(self, original: str) -> None:
        judge = self._trial.judge
        copy = judge.wait_for(f"a copy of {original}", lambda: self.copy_of(original))
        self._trial.deployment.kube.delete(copy)
        judge.wait_for("the copy to go", lambda: self.copy_of(original) != copy)
        judge.fault(f"the copy of {original} is deleted", "a watch saw it go")


@pytest.fixture
def mirror(spur_trial: Trial) -> Mirror:
    """A running operator that mirrors ConfigMaps."""
    spur_trial.deployment.start()
    operator = spur_trial.deployment["operator"]
    operator.wait("a watch of ConfigMaps", lambda: operator.api.watches(resource="configmaps"))
    return Mirror(spur_trial)
