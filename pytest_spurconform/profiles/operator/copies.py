"""One copy of the samples, as it lives in one run: made, edited and deleted."""

import contextlib
import copy
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from pytest_spurconform._base.errors import BadSample, HarnessError
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.deploy.manifests import group_of
from pytest_spurconform.engine.run import Run
from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import ApiCall, Observed, Output
from pytest_spurconform.kube.client import ApiError, Json, name_of
from pytest_spurconform.oracles import family
from pytest_spurconform.profiles.operator.samples import Identity, SampleFiles, identity, merge_patch
from pytest_spurconform.target.schema import ProfileSpec
from pytest_spurconform.testing.objects import title_of

Placement = Literal["as written", "own namespace", "own name"]
_SECONDS_BETWEEN_TRIES = 0.1


class CannotApply(Exception):
    """The scenario is about something that this build, or this spec, never does."""


class Copy:
    """The **subjects** are the samples of the operator's own kinds. They depend on the others."""

    def __init__(
        self, run: Run, files: SampleFiles, spec: ProfileSpec, placement: Placement, scope: str
    ) -> None:
        self.run = run
        self.files = files
        self.spec = spec
        self.scope = scope
        self.trial = run.trial
        self.kube = run.trial.deployment.kube
        self.history = run.recording.history
        self.made_at = 0.0
        self.changed_at = 0.0
        self.live: dict[Identity, Json] = {}
        """As the API server last answered."""
        self.applied: dict[Identity, Json] = {}
        self.uids: list[str] = []
        self.placement = placement
        self._installation = run.trial.deployment.context.installation
        self._namespace: str | None = None

    @property
    def subjects(self) -> list[Json]:
        return list(filter(self.is_subject, list(self.live.values())))

    @property
    def dependencies(self) -> list[Json]:
        return [obj for obj in self.live.values() if not self.is_subject(obj)]

    @property
    def homes(self) -> set[str]:
        """The namespaces of the subjects."""
        return {obj["metadata"]["namespace"] for obj in self.subjects if "namespace" in obj["metadata"]}

    @property
    def own_namespace(self) -> str | None:
        return self._namespace

    @property
    def is_apart(self) -> bool:
        """No later run uses its names."""
        return self.placement != "as written" or self.homes == {self._namespace}

    def home(self) -> str:
        """The namespace that the first subject has, or will have."""
        return self._home_of(identity(next(filter(self.is_subject, self.files.objects)))[2])

    def is_subject(self, obj: Json) -> bool:
        return self.files.is_subject(obj, self._installation.custom_resources)

    def now(self, obj: Json) -> Json | None:
        """As last seen, or None once it is gone."""
        seen = self.run.latest.get(obj["metadata"]["uid"])
        if seen is None or (
            seen.type != "DELETED" and int(seen.version) < int(obj["metadata"]["resourceVersion"])
        ):
            return self.kube.refresh(self._installation.as_stored(obj))
        return None if seen.type == "DELETED" else seen.object

    def children(self) -> list[Observed]:
        return family.children(self.history, self.made_at, self.uids) if self.made_at else []

    def own_children(self) -> list[Observed]:
        """Those that the operator made itself, but for tasks."""
        made = {change.uid for change in family.made_by_components(self.history, self.made_at)}
        return [child for child in self.children() if child.uid in made and not self.is_task(child)]

    def is_task(self, child: Observed) -> bool:
        return (
            self.trial.workloads.is_meant_to_end(child.object) if child.kind == "Pod" else child.kind == "Job"
        )

    def pods(self) -> list[Json]:
        """Those that are meant to keep running, and are not on their way out."""
        pods = [child.object for child in self.children() if child.kind == "Pod" and not self.is_task(child)]
        return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]

    def holds(self, obj: Json) -> bool:
        """Whether an object that has just been made is this copy's."""
        metadata = obj["metadata"]
        names = [metadata.get(key) or "" for key in ("namespace", "name", "generateName")]
        if self.placement == "as written":
            return not self.homes or names[0] in self.homes
        return any(self.scope in name for name in names)

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        with self.run.batch.turn(self.run):
            self.changed_at = time.monotonic()
            self.made_at = self.made_at or self.changed_at
            yield

    def apply(self, objects: Sequence[Json], role: str = "the sample") -> None:
        """As `kubectl apply` would, and first what the others depend on."""
        with self.changing():
            for obj in sorted(objects, key=lambda obj: (obj["kind"] != "Namespace", self.is_subject(obj))):
                if self.applied.get(identity(obj)) != obj:
                    with self.explaining_refusal(f"{role} {title_of(obj)}"):
                        self._apply(obj)

    def delete(self, policy: str = "Background") -> None:
        """The subjects only."""
        with self.changing():
            for key, obj in reversed(self.live.items()):
                if self.is_subject(obj) and key in self.applied:
                    del self.applied[key]
                    self._past_webhooks(lambda obj=obj: self._delete(obj, policy))  # type: ignore[misc]
                    self.note(f"deletes {title_of(obj)}")

    def patch(self, obj: Json, patch: Json) -> Json:
        """Strictly, since a mistyped field would be dropped and the operator blamed for ignoring it."""
        resource = self.kube.resource(obj["apiVersion"], obj["kind"])
        path = resource.path(obj["metadata"].get("namespace"), name_of(obj))
        options = {"content_type": "application/merge-patch+json", "fieldValidation": "Strict"}
        self.note(f"edits {title_of(obj)}")
        return self._past_webhooks(lambda: self.kube.request("PATCH", path, patch, **options))

    def note(self, text: str) -> None:
        self.history.note("test", "change", text)

    @contextlib.contextmanager
    def explaining_refusal(self, what: str) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            has_panicked = "panic" in str(error) or _has_hung_up(error)
            if error.status >= 500 and "denied the request" not in str(error) and not has_panicked:
                raise
            if "panic: " in str(error):
                component = next(iter(self.trial.deployment.components))
                text = f"panic: {str(error).partition('panic: ')[2]}"
                self.history.append(Output(time=time.monotonic(), component=component, text=text))
            raise BadSample(
                f"{what} is refused; correct it, or take it out of the target: {error}"
            ) from error

    def _delete(self, obj: Json, policy: str) -> None:
        """Unless the version is named, the API server overlooks a first finalizer that comes during the deletion."""
        while (now := self.kube.refresh(obj)) and not now["metadata"].get("finalizers"):
            if now["metadata"]["uid"] != obj["metadata"]["uid"] or "deletionTimestamp" in now["metadata"]:
                return
            self.kube.delete(obj, policy=policy, version=now["metadata"]["resourceVersion"])
        self.kube.delete(obj, policy=policy)

    def _apply(self, obj: Json) -> None:
        key = identity(obj)
        if key in self.applied:
            patch = merge_patch(self.applied[key], self._installation.labelled(obj))
            for part in ("name", "namespace"):
                patch["metadata"].pop(part, None)
            answer = self.patch(obj | {"metadata": self.live[key]["metadata"]}, patch)
            self.live[key] = self._installation.as_stored(answer)
        elif obj["kind"] != "Namespace":
            self._create(key, obj)
        elif self.placement == "as written":
            self._installation.ensure_namespace(name_of(obj), obj["metadata"])
        self.applied[key] = obj

    def _create(self, key: Identity, obj: Json) -> None:
        try:
            resource = self.kube.resource(obj["apiVersion"], obj["kind"])
        except HarnessError as error:
            raise BadSample(f"the sample {title_of(obj)} cannot be made: {error}") from error
        if self.placement == "own namespace" and not resource.namespaced:
            return  # all copies share it
        placed = copy.deepcopy(obj)
        named = placed["metadata"].pop("namespace", "default")
        namespace = self._home_of(named) if resource.namespaced else None
        if namespace:
            placed["metadata"]["namespace"] = namespace
        if self.placement == "own name":
            placed["metadata"]["name"] += self.scope
        self.run.batch.stage.observer.admit(resource, namespace or "")
        body = self._installation.labelled(placed)
        made = self._past_webhooks(
            lambda: self.kube.request("POST", resource.path(namespace), body, fieldValidation="Strict")
        )
        self.live[key] = self._installation.as_stored(self.trial.objects.adopt(made))
        self.uids.append(made["metadata"]["uid"])

    def _home_of(self, named: str) -> str:
        if self.placement != "own namespace":
            if named != "default":
                self._installation.ensure_namespace(named)
                return named
            if watched := watched_namespaces(self.history, self.files, self.trial.deployment):
                return watched[0]
        if self._namespace is None:
            declared = [obj["metadata"] for obj in self.files.objects if obj["kind"] == "Namespace"]
            labels = {key: value for one in declared for key, value in (one.get("labels") or {}).items()}
            self._namespace = self.trial.objects.make_namespace(f"test{self.scope}", labels)
        return self._namespace

    def _past_webhooks(self, request: Callable[[], Json | None]) -> Json:
        """A process that has just started may be ready before its webhook listens. Nothing is done until then."""
        give_up_at = time.monotonic() + self.trial.deployment.timings["startup"].seconds
        while True:
            try:
                return request() or {}
            except ApiError as error:
                is_down = "failed calling webhook" in str(error) or "conversion webhook for" in str(error)
                may_be_the_spec = self.run.recording.job.scenario.is_generated and _has_hung_up(error)
                if not is_down or may_be_the_spec or time.monotonic() > give_up_at:
                    raise
            self.run.pause(_SECONDS_BETWEEN_TRIES)


def watched_namespaces(history: History, files: SampleFiles, deployment: Deployment) -> list[str]:
    """Empty if the operator watches them all."""
    own = deployment.context.installation.custom_resources
    plurals = {
        one.plural
        for one in own
        if any((group_of(obj), obj["kind"]) == (one.group, one.kind) for obj in files.objects)
    }
    calls = [call for call in history.of(ApiCall, since=0) if call.verb in ("list", "watch")]
    namespaces = {call.namespace for call in calls if call.resource in plurals and call.has_succeeded}
    return [] if "" in namespaces else sorted(namespaces)


def _has_hung_up(error: ApiError) -> bool:
    """As Go's server does when a handler panics."""
    return "failed calling webhook" in str(error) and (
        str(error).endswith("EOF") or "INTERNAL_ERROR" in str(error)
    )
