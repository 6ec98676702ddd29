"""What the CRD, and a chart's copy of it, tell their readers."""

from pytest_spurconform import HarnessError, Trial
from pytest_spurconform.kube.client import Json, name_of
from pytest_spurconform.profiles.nodewright.condition import BARRIER
from pytest_spurconform.profiles.nodewright.custom_resource import VERSION, CustomResource
from pytest_spurconform.profiles.nodewright.schema import differences
from pytest_spurconform.profiles.nodewright.text import mentioned, timeout_mistake
from pytest_spurconform.testing.requirement import NotApplicable


class Crd:
    def __init__(self, trial: Trial, resource: CustomResource) -> None:
        self._kube = trial.deployment.kube
        self._judge = trial.judge
        self._name = f"{resource.type.plural}.{resource.group}"
        self._copies = trial.deployment.crd_copies

    def expect_barrier_described(self, reason: str = BARRIER) -> None:
        fields = self.spec_schema()
        description = fields.get("podNonInterruptLabels", {}).get("description", "")
        mistakes = mistakes_in(description, reason, has_timeout="drainConfig" in fields)
        self._judge.expect_that(
            f"the description of podNonInterruptLabels gives the phases that hold a node, and the reason {reason}",
            not mistakes,
            f"{'; '.join(mistakes)}: {description!r}",
        )

    def require_a_copy(self) -> None:
        if len(self._given()) < 2:
            raise NotApplicable(f"the target gives only one copy of the CRD {self._name}, and no chart's")

    def expect_copies_current(self, reported: str | None) -> None:
        """They match the installed one, and give the reason that the build reports a hold with, if it does."""
        *copies, source = map(_schema_of, self._given())
        mistakes: list[str] = []
        for copy in copies:
            mistakes += differences(copy, source)
            description = _spec_fields(copy).get("podNonInterruptLabels", {}).get("description", "")
            if reported and not mentioned([reported], description):
                mistakes.append(f"its description of podNonInterruptLabels lacks {reported}")
        self._judge.expect_that("the chart's CRD is that of the build", not mistakes, "; ".join(mistakes))

    def spec_schema(self) -> Json:
        """The fields of `spec`."""
        crd = self._kube.resource("apiextensions.k8s.io/v1", "CustomResourceDefinition").get(self._name)
        if crd is None:
            raise HarnessError(f"the cluster has no CRD {self._name}; check the target's `crds`")
        return _spec_fields(_schema_of(crd))

    def _given(self) -> list[Json]:
        return [crd for crd in self._copies if name_of(crd) == self._name]


def _schema_of(crd: Json) -> Json:
    """Empty for a CRD that lacks the version."""
    schemas = {one["name"]: one.get("schema", {}) for one in crd["spec"].get("versions", [])}
    return dict(schemas.get(VERSION, {}).get("openAPIV3Schema", {}))


def _spec_fields(schema: Json) -> Json:
    return dict(schema.get("properties", {}).get("spec", {}).get("properties", {}))


def mistakes_in(description: str, reason: str, *, has_timeout: bool) -> list[str]:
    mistakes = []
    missing = [word for word in ("Pending", "Running", reason) if not mentioned([word], description)]
    if missing:
        mistakes.append(f"it lacks {', '.join(missing)}")
    about_timeout = timeout_mistake(description)
    if has_timeout and about_timeout:
        mistakes.append(about_timeout)
    return mistakes
