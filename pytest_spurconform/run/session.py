"""The cluster and the deployment that one process holds."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster import provide
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.deploy import installer
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.kube.client import Kube
from pytest_spurconform.profiles import registry
from pytest_spurconform.run.config import RunConfig
from pytest_spurconform.target.schema import ProfileSpec


class Session:
    """What would not start is not tried again for each test: its error is kept, and raised anew."""

    def __init__(self, config: RunConfig) -> None:
        self.config = config
        self.cluster_kind = provide.kind_of(config.options)
        self.cluster: ClusterInfo | None = None
        self.cluster_failure: HarnessError | None = None
        self.current: Deployment | None = None
        self.profile_failures: dict[str, HarnessError] = {}
        self._cluster_held = contextlib.ExitStack()
        self._deployment_held = contextlib.ExitStack()

    def check_programs(self, profile: str) -> None:
        for name, component in self.config.target.profiles[profile].components.items():
            provide.check_program(self.config.options, name, component)

    def start_cluster(self) -> ClusterInfo:
        if self.cluster_failure:
            raise self.cluster_failure
        if self.cluster is None:
            try:
                cluster = provide.cluster(self.config.options, self.config.components)
                self.cluster = self._cluster_held.enter_context(cluster)
            except HarnessError as error:
                self.cluster_failure = error
                raise
        return self.cluster

    def deployment(self, profile: str) -> Deployment:
        if profile not in self.config.target.profiles:
            known = ", ".join(self.config.target.profiles)
            raise HarnessError(
                f"the target has no profile {profile}; mark the test spur_profile(NAME) with one of {known}"
            )
        if profile in self.profile_failures:
            raise self.profile_failures[profile]
        if self.current is None or self.current.profile.name != profile:
            self.close_deployment()
            try:
                self.current = self._install(profile)
            except HarnessError as error:
                self.profile_failures[profile] = error
                raise
        return self.current

    @contextlib.contextmanager
    def older_build(
        self, profile: str, file: Path
    ) -> Iterator[tuple[Deployment, ProfileSpec, Callable[[], None]]]:
        """Installs the build of that target file in this one's place. The function upgrades it to this one."""
        older = registry.target_loader().load(str(file)).profiles.get(profile)
        if older is None:
            raise HarnessError(
                f"{file} has no profile {profile}; `upgradesFrom` names a target like this one"
            )
        newer = self.config.target.profiles[profile]
        self.close_deployment()
        cluster = self.start_cluster()
        kube = Kube(cluster.kubeconfig, cluster.context, cluster.check_processes)
        timings = self.config.timings(profile)
        with installer.upgradable(kube, cluster, registry.get(profile), older, timings) as (
            deployment,
            upgrade,
        ):
            yield deployment, older, lambda: upgrade(newer)

    def close_deployment(self) -> None:
        self.current = None
        self._deployment_held.close()

    def leave_cluster(self) -> None:
        """Takes all that is ours out of a cluster that a fixture is about to delete or keep."""
        self.cluster = None
        self.profile_failures.clear()
        self.close_deployment()

    def close(self) -> None:
        with self._cluster_held:
            self.close_deployment()

    def _install(self, profile: str) -> Deployment:
        self.check_programs(profile)
        spec = self.config.target.profiles[profile]
        timings = self.config.timings(profile)
        cluster = self.start_cluster()
        kube = Kube(cluster.kubeconfig, cluster.context, cluster.check_processes)
        return self._deployment_held.enter_context(
            installer.installed(kube, cluster, registry.get(profile), spec, timings)
        )
