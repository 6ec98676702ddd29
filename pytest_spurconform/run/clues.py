"""Everyday reasons why a build did nothing, which look just like a bug in its logic."""

import contextlib
from collections.abc import Iterator

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.deploy.component import Component
from pytest_spurconform.history.records import ApiCall
from pytest_spurconform.testing.trial import Trial

_REFUSALS_SHOWN = 5


def of(trial: Trial) -> Iterator[str]:
    for component in trial.deployment.components.values():
        crashes = sum(replica.crashes for replica in component.replicas)
        if crashes:
            yield f"{component.name} exited by itself {crashes} time{'s' * (crashes > 1)}"
        yield from _missing_permissions(component, trial)
        with contextlib.suppress(HarnessError):  # the cluster may be what broke
            yield from _unwatched_namespaces(component, trial)


def _missing_permissions(component: Component, trial: Trial) -> list[str]:
    calls = [call for call in trial.history.of(ApiCall) if call.component == component.name]
    refused = sorted({str(call) for call in calls if call.code == 403 and not call.faulted})
    return [f"{component.name} was forbidden to {call}" for call in refused[:_REFUSALS_SHOWN]]


def _unwatched_namespaces(component: Component, trial: Trial) -> Iterator[str]:
    used: dict[str, set[str]] = {}
    for obj in trial.objects.made:
        if namespace := obj["metadata"].get("namespace"):
            resource = trial.deployment.kube.resource(obj["apiVersion"], obj["kind"])
            used.setdefault(resource.plural, set()).add(namespace)
    for plural, namespaces in used.items():
        watched = {watch.namespace for watch in component.api.watches(resource=plural)}
        watches_all = "" in watched
        if watched and not watches_all and watched.isdisjoint(namespaces):
            yield (
                f"{component.name} watches {plural} only in {', '.join(sorted(watched))}, but the test made them "
                f"in {', '.join(sorted(namespaces))}; put them where it watches, or have it watch every namespace"
            )
