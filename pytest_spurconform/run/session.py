"""The cluster and the deployment that one pytest process holds."""

import contextlib
import functools

from pytest_spurconform import profiles
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster import provide
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.cluster.local.runtime import command_of
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.kube.client import Kube
from pytest_spurconform.run.config import RunConfig


class Session:
    def __init__(self, plan: RunConfig) -> None:
        self.config = plan
        self.cluster_kind = provide.kind_of(plan.options)
        self.cluster: ClusterInfo | None = None
        self.current: Deployment | None = None
        # What would not start is not tried again for each test. The key "" is the cluster.
        self.failures: dict[str, HarnessError] = {}
        self._held = contextlib.ExitStack()

    def check_programs(self, profile: str) -> None:
        """A missing program is known before a cluster is worth starting."""
        if self.cluster_kind == "local":
            for name, component in self.config.target.profiles[profile].components.items():
                if "${" not in "".join(component.command[:1]):
                    command_of(name, component)

    def start_cluster(self) -> ClusterInfo:
        if "" in self.failures:
            raise self.failures[""]
        if self.cluster is None:
            try:
                self.cluster = self._held.enter_context(provide.cluster(self.config.options))
            except HarnessError as error:
                self.failures[""] = error
                raise
        return self.cluster

    @functools.cached_property
    def kube(self) -> Kube:
        cluster = self.start_cluster()
        return Kube(cluster.kubeconfig, cluster.context, cluster.check_processes)

    def deployment(self, profile: str) -> Deployment:
        if profile in self.failures:
            raise self.failures[profile]
        if self.current is None or self.current.profile.name != profile:
            self.close_deployment()
            try:
                self.check_programs(profile)
                spec, timings = self.config.target.profiles[profile], self.config.timings(profile)
                self.current = Deployment(
                    self.kube, self.start_cluster(), profiles.get(profile), spec, timings
                )
            except HarnessError as error:
                self.failures[profile] = error
                raise
        return self.current

    def close_deployment(self) -> None:
        deployment, self.current = self.current, None
        if deployment:
            deployment.close()

    def close(self) -> None:
        with self._held:
            self.close_deployment()
