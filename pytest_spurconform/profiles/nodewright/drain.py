"""Evictions, the disruption budgets that refuse them, and the DrainBlocked condition."""

from pytest_spurconform import ApiCall, Rule, Trial
from pytest_spurconform.kube.client import Json, condition, is_true, name_of
from pytest_spurconform.profiles.nodewright.custom_resource import CustomResource
from pytest_spurconform.profiles.nodewright.text import mentioned
from pytest_spurconform.profiles.nodewright.workloads import namespaced_name

_BUDGET = "PodDisruptionBudget"


class Drain:
    def __init__(self, trial: Trial, resource: CustomResource) -> None:
        self._kube = trial.deployment.kube
        self._judge = trial.judge
        self._objects = trial.objects
        self._api = trial.deployment["operator"].api
        self._resource = resource

    def hold_evictions(self) -> Rule:
        """Keeps them in the proxy, so that the cluster can be read as it was when one was sent."""
        return self._api.hold(verb="create", resource="pods", subresource="eviction", must_fire=False)

    def forbid_eviction(self, pod: Json) -> Json:
        """Returns a PodDisruptionBudget that has counted the pod, and has no disruption to spare."""
        metadata = {"name": self._objects.name("budget"), "namespace": pod["metadata"]["namespace"]}
        spec = {"minAvailable": 1, "selector": {"matchLabels": pod["metadata"]["labels"]}}
        budget = self._objects.create(
            {"apiVersion": "policy/v1", "kind": _BUDGET, "metadata": metadata, "spec": spec}
        )
        self._judge.wait_for(
            f"{name_of(budget)} to count {name_of(pod)} as healthy",
            lambda: (self._kube.refresh(budget) or {}).get("status", {}).get("currentHealthy"),
        )
        return budget

    def allow_eviction(self, budget: Json) -> None:
        self._kube.delete(budget)
        self._judge.note("test", "change", f"deletes {_BUDGET} {name_of(budget)}")

    def wait_for_eviction(self, pod: Json) -> None:
        with self._judge.prerequisite("NW-4"):
            self._judge.wait_for(
                f"an eviction of {namespaced_name(pod)}",
                lambda: self._evictions(pod),
                observed=lambda: "the operator sent none",
            )

    def wait_for_refusal(self, pod: Json) -> None:
        self.wait_for_eviction(pod)
        refusal = self._judge.wait_for(
            "the API server to refuse it",
            lambda: next((call for call in self._evictions(pod) if call.code == 429), None),
        )
        self._judge.fault(f"a {_BUDGET} allows no disruption", str(refusal))

    def expect_refusal_reported(self, pod: Json) -> None:
        def is_reported() -> bool:
            found = condition(self._resource.latest, "DrainBlocked") or {}
            is_named = mentioned([name_of(pod)], found.get("message", ""))
            return bool(is_named) and (found["status"], found.get("reason")) == ("True", _BUDGET)

        self._judge.expect(
            f"DrainBlocked=True with reason {_BUDGET} names {name_of(pod)}",
            is_reported,
            observed=self._describe,
        )

    def expect_report_cleared(self) -> None:
        self._judge.expect(
            "DrainBlocked is no longer True",
            lambda: not is_true(self._resource.latest, "DrainBlocked"),
            observed=self._describe,
        )

    def _evictions(self, pod: Json) -> list[ApiCall]:
        namespace = pod["metadata"]["namespace"]
        return self._api.calls(
            resource="pods", subresource="eviction", namespace=namespace, name=name_of(pod)
        )

    def _describe(self) -> str:
        found = condition(self._resource.latest, "DrainBlocked")
        if not found:
            return "there is no DrainBlocked condition"
        return f"DrainBlocked={found['status']}/{found.get('reason')}: {found.get('message')!r}"
