"""What the installed CRD tells its readers about the barrier."""

from pytest_spurconform import HarnessError, Trial
from pytest_spurconform.kube.client import Json
from pytest_spurconform.profiles.nodewright.condition import BARRIER
from pytest_spurconform.profiles.nodewright.custom_resource import VERSION, CustomResource
from pytest_spurconform.profiles.nodewright.text import mentioned, timeout_mistake


class Crd:
    def __init__(self, trial: Trial, resource: CustomResource) -> None:
        self._kube = trial.deployment.kube
        self._judge = trial.judge
        self._name = f"{resource.type.plural}.{resource.group}"

    def expect_barrier_described(self, reason: str = BARRIER) -> None:
        fields = self.spec_schema()
        description = fields.get("podNonInterruptLabels", {}).get("description", "")
        mistakes = mistakes_in(description, reason, has_timeout="drainConfig" in fields)
        self._judge.expect_that(
            f"the description of podNonInterruptLabels gives the phases that hold a node, and the reason {reason}",
            not mistakes,
            f"{'; '.join(mistakes)}: {description!r}",
        )

    def spec_schema(self) -> Json:
        """The fields of `spec`."""
        crd = self._kube.resource("apiextensions.k8s.io/v1", "CustomResourceDefinition").get(self._name)
        if crd is None:
            raise HarnessError(f"the cluster has no CRD {self._name}; check the target's `crds`")
        version = next(one for one in crd["spec"]["versions"] if one["name"] == VERSION)
        spec = version["schema"]["openAPIV3Schema"].get("properties", {}).get("spec", {})
        return dict(spec.get("properties", {}))


def mistakes_in(description: str, reason: str, *, has_timeout: bool) -> list[str]:
    mistakes = []
    missing = [word for word in ("Pending", "Running", reason) if not mentioned([word], description)]
    if missing:
        mistakes.append(f"it lacks {', '.join(missing)}")
    about_timeout = timeout_mistake(description)
    if has_timeout and about_timeout:
        mistakes.append(about_timeout)
    return mistakes
