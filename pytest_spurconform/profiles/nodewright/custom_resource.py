"""One test's NodeWright or Skyhook resource."""

from pytest_spurconform import ApiCall, HarnessError, Trial
from pytest_spurconform.kube.client import Json

VERSION = "v1alpha1"


def is_empty_patch(write: ApiCall) -> bool:
    """It carries no value, and removes only what was not there."""
    return write.changed_nothing and write.request is not None and _is_empty(write.request)


def _is_empty(patch: object) -> bool:
    if not isinstance(patch, dict):
        return patch is None
    return all(_is_empty(value) for key, value in patch.items() if key != "resourceVersion")


class CustomResource:
    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._kube = trial.deployment.kube
        self.name = trial.objects.name("rollout")
        self.group = trial.deployment.settings["group"]
        self.type = self._kube.resource(f"{self.group}/{VERSION}", trial.deployment.settings["kind"])
        self._created: Json | None = None
        self._watch = trial.objects.watch(
            self.type.api_version, self.type.kind, fields=f"metadata.name={self.name}"
        )

    @property
    def exists(self) -> bool:
        return self._created is not None

    @property
    def latest(self) -> Json:
        return self._watch.get(self.name) or {}

    @property
    def versions(self) -> list[Json]:
        """Oldest first."""
        return self._watch.versions(self.name)

    def key(self, name: str) -> str:
        """The key of one of the resource's annotations on a Node."""
        return f"{self.group}/{name}_{self.name}"

    def status_of(self, node: str, version: Json | None = None) -> str | None:
        status = (version or self.latest).get("status", {})
        statuses: dict[str, str] = status.get("nodeStatus") or {}
        return statuses.get(node)

    def describe(self, *nodes: str) -> str:
        return ", ".join(f"{node} reads {self.status_of(node) or 'nothing'}" for node in nodes)

    def create(self, spec: Json) -> Json:
        identity = {"apiVersion": self.type.api_version, "kind": self.type.kind}
        self._created = self._trial.objects.create(identity | {"metadata": {"name": self.name}, "spec": spec})
        return self._created

    def patch(self, patch: Json, doing: str, subresource: str = "") -> Json:
        if not self._created:
            raise HarnessError("there is no resource yet; call apply() first")
        patched = self._kube.patch(self._created, patch, subresource)
        self._trial.judge.note("test", "change", f"{doing}: {self.name}")
        return patched

    def accepted_writes(self, since: float) -> list[ApiCall]:
        """The operator's, also those that changed nothing and so made no new version."""
        writes = self._trial.deployment["operator"].api.calls(
            verb=["update", "patch"], group=self.group, resource=self.type.plural, name=self.name, since=since
        )
        return [write for write in writes if write.has_succeeded]
