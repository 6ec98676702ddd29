"""Failing the API server's calls to a target's admission webhooks."""

import contextlib
import copy
import re
import time
from collections.abc import Callable, Iterator

from pytest_spurconform.cluster.info import OWNER
from pytest_spurconform.deploy.manifests import WEBHOOKS
from pytest_spurconform.kube.client import Json, Kube

_CACHE_SECONDS = 0.5  # the API server reads the configurations from a cache of its own
_FAILURES = re.compile(
    r'^apiserver_admission_webhook_(?:fail_open_count|rejection_count(?=.*"calling_webhook_error"))'
    r'\{.*?name="([^"]+)".* (\d+)$',
    re.MULTILINE,
)


class Webhooks:
    """The admission webhooks that the target's manifests install."""

    def __init__(self, kube: Kube, profile: str) -> None:
        self._kube = kube
        self._selector = f"{OWNER}={profile}"

    def names(self, *, failure_policy: str | None = None) -> list[str]:
        webhooks = [webhook for one in self._configurations() for webhook in one.get("webhooks", [])]
        return [one["name"] for one in webhooks if failure_policy in (None, one["failurePolicy"])]

    @contextlib.contextmanager
    def failing(self, *names: str) -> Iterator[Callable[[], int]]:
        """Calls to those webhooks, or to all, fail inside the block. It gives a function that counts them."""
        chosen = names or self.names()
        before = self._count_failures(*chosen)
        with contextlib.ExitStack() as restoring:
            restoring.callback(time.sleep, _CACHE_SECONDS)
            for configuration in self._configurations():
                webhooks = configuration.get("webhooks", [])
                broken = [_unreachable(one) if one["name"] in chosen else one for one in webhooks]
                restoring.callback(self._kube.patch, configuration, {"webhooks": webhooks})
                self._kube.patch(configuration, {"webhooks": broken})
            time.sleep(_CACHE_SECONDS)
            yield lambda: self._count_failures(*chosen) - before

    def _configurations(self) -> list[Json]:
        resources = [self._kube.resource("admissionregistration.k8s.io/v1", kind) for kind in WEBHOOKS]
        return [one for resource in resources for one in resource.list(labels=self._selector)]

    def _count_failures(self, *names: str) -> int:
        metrics = self._kube.text("/metrics")
        return sum(int(count) for name, count in _FAILURES.findall(metrics) if name in names)


def _unreachable(webhook: Json) -> Json:
    """It names a Service that does not exist, so no connection is made to anything."""
    broken = copy.deepcopy(webhook)
    broken["clientConfig"] = {"service": {"namespace": "default", "name": "spurconform-no-such-service"}}
    return broken
