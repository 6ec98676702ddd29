"""The samples as they live in one trial: made, edited and deleted."""

import contextlib
import copy
import functools
import time
from collections.abc import Callable, Collection, Iterator

from pytest_spurconform._base.errors import BadSample, HarnessError
from pytest_spurconform.deploy.manifests import group_of
from pytest_spurconform.history.records import ApiCall, Observed
from pytest_spurconform.kube.client import ApiError, Json, name_of
from pytest_spurconform.oracles import family
from pytest_spurconform.profiles.operator import readiness, working
from pytest_spurconform.profiles.operator.causes import with_usual_cause
from pytest_spurconform.profiles.operator.samples import (
    Edit,
    Identity,
    SampleFiles,
    identity,
    merge_patch,
    pause_patch,
)
from pytest_spurconform.sweep.clean_run import is_write
from pytest_spurconform.target.schema import ProfileSpec
from pytest_spurconform.testing.objects import title_of
from pytest_spurconform.testing.trial import Trial

_READY = "the samples are acted on and ready"
_GONE = "the samples are gone"


class Instances:
    """The **subjects** are the samples of the operator's own kinds. They depend on the others.

    With `namespace`, these are namesakes: all that has a namespace goes there, and the rest is left out.
    """

    def __init__(
        self,
        trial: Trial,
        files: SampleFiles,
        spec: ProfileSpec,
        restless: Collection[str] = (),
        namespace: str | None = None,
    ) -> None:
        self.trial = trial
        self.edits = files.edits
        self.restless = restless
        """Kinds and fields that change for ever, or that the target ignores."""
        self.made_at = 0.0
        self._files = files
        self._ready = spec.ready
        self._namespace = namespace
        self._kube = trial.deployment.kube
        self._installation = trial.deployment.context.installation
        self._applied: dict[Identity, Json] = {}
        self._live: dict[Identity, Json] = {}
        self._uids: set[str] = set()
        self._changed_at = 0.0

    def __str__(self) -> str:
        return ", ".join(map(title_of, filter(self._is_subject, self._files.objects)))

    @property
    def subjects(self) -> list[Json]:
        return list(filter(self._is_subject, self._live.values()))

    @property
    def dependencies(self) -> list[Json]:
        return [obj for obj in self._live.values() if not self._is_subject(obj)]

    @property
    def homes(self) -> set[str]:
        """The namespaces of the subjects."""
        return {obj["metadata"]["namespace"] for obj in self.subjects if "namespace" in obj["metadata"]}

    @property
    def watched_namespaces(self) -> list[str]:
        """Empty if the operator watches them all."""
        subjects = filter(self._is_subject, self._files.objects)
        plurals = {self._kube.resource(obj["apiVersion"], obj["kind"]).plural for obj in subjects}
        calls = [call for call in self.trial.history.of(ApiCall, since=0) if call.verb == "watch"]
        namespaces = {call.namespace for call in calls if call.resource in plurals}
        return [] if "" in namespaces else sorted(namespaces)

    def children(self) -> list[Observed]:
        return family.children(self.trial.history, self.made_at, self._uids) if self.made_at else []

    def create(self) -> None:
        """Makes those that are not there, and first what the others depend on."""
        self._changed_at = self.trial.deployment.now()
        if not self.made_at:
            self.made_at = self._changed_at
            self.trial.objects.at_end(self._remove_children)
        for obj in sorted(
            self._files.objects, key=lambda obj: (obj["kind"] != "Namespace", self._is_subject(obj))
        ):
            if identity(obj) not in self._applied:
                self._apply(obj, "the sample")

    def apply(self, edit: Edit) -> None:
        self._changed_at = self.trial.deployment.now()
        for obj in edit.objects:
            self._apply(obj, f"in {edit.file}, the edit of")

    def set_pause(self, pause: str, *, is_on: bool) -> None:
        self._changed_at = self.trial.deployment.now()
        for obj in self.subjects:
            with self._explaining_refusal(f"the target's `pause` of {title_of(obj)}"):
                self._patch(obj, pause_patch(pause, is_on=is_on))

    def delete(self) -> None:
        """The subjects only."""
        for key, obj in reversed(self._live.items()):
            if self._is_subject(obj) and key in self._applied:
                del self._applied[key]
                self._past_webhooks(functools.partial(self._kube.delete, obj))

    def wait_until_ready(self, *, needs_a_write: bool = True) -> None:
        probe, describe = self._readiness(needs_a_write)
        self.trial.judge.wait_for(_READY, probe, self.trial.judge.timings["settle"], describe)

    def expect_ready(self, what: str = _READY, *, needs_a_write: bool = True) -> None:
        probe, describe = self._readiness(needs_a_write)
        self.trial.judge.expect(what, probe, self.trial.judge.timings["settle"], describe)

    def wait_until_gone(self) -> None:
        judge = self.trial.judge
        judge.wait_for(_GONE, lambda: not self._left(), judge.timings["settle"], self._describe_left)

    def expect_gone(self, usually: str = "the finalizer waits for something that never comes.") -> None:
        self.trial.judge.expect(
            _GONE,
            lambda: not self._left(),
            self.trial.judge.timings["settle"],
            lambda: with_usual_cause(self._describe_left(), usually),
        )

    def wait_until_children_rest(self) -> None:
        """The garbage collector takes a moment."""
        working.await_rest(self.trial, self.trial.judge.timings["still"] * 2, self.restless)

    def _is_subject(self, obj: Json) -> bool:
        own = {(one.api_version.partition("/")[0], one.kind) for one in self._installation.custom_resources}
        has_own = any((group_of(one), one["kind"]) in own for one in self._files.objects)
        return (group_of(obj), obj["kind"]) in own if has_own else obj["kind"] != "Namespace"

    def _apply(self, obj: Json, role: str) -> None:
        key = identity(obj)
        with self._explaining_refusal(f"{role} {title_of(obj)}"):
            if key in self._applied:
                self._update(key, obj)
            elif obj["kind"] == "Namespace":
                self._installation.ensure_namespace(name_of(obj), obj["metadata"])
            else:
                self._create(key, obj)

    @contextlib.contextmanager
    def _explaining_refusal(self, what: str) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            if error.status >= 500 and "denied the request" not in str(error):
                raise
            message = f"{what} is refused; correct it, or take it out of the target: {error}"
            if "webhook" in str(error):
                message += f"\n{working.last_words(self.trial.deployment)}"
            raise BadSample(message) from error

    def _create(self, key: Identity, obj: Json) -> None:
        try:
            resource = self._kube.resource(obj["apiVersion"], obj["kind"])
        except HarnessError as error:
            raise BadSample(f"the sample {title_of(obj)} cannot be made: {error}") from error
        if self._namespace and not resource.namespaced:
            return
        placed = self._installation.labelled(copy.deepcopy(obj))
        namespace = (
            self._home_of(placed["metadata"].pop("namespace", "default")) if resource.namespaced else None
        )
        path = resource.path(namespace)
        made = self._past_webhooks(lambda: self._kube.request("POST", path, placed, fieldValidation="Strict"))
        self._applied[key] = obj
        self._live[key] = self._installation.as_stored(self.trial.objects.adopt(made))
        self._uids.add(made["metadata"]["uid"])

    def _update(self, key: Identity, obj: Json) -> None:
        patch = merge_patch(self._applied[key], self._installation.labelled(obj))
        patch["metadata"].pop("namespace", None)
        self._patch(obj | {"metadata": self._live[key]["metadata"]}, patch)
        self._applied[key] = obj

    def _patch(self, obj: Json, patch: Json) -> None:
        """Strictly, since a mistyped field would be dropped and the operator blamed for ignoring it."""
        resource = self._kube.resource(obj["apiVersion"], obj["kind"])
        path = resource.path(obj["metadata"].get("namespace"), name_of(obj))
        options = {"content_type": "application/merge-patch+json", "fieldValidation": "Strict"}
        self._past_webhooks(lambda: self._kube.request("PATCH", path, patch, **options))

    def _home_of(self, named: str) -> str:
        if self._namespace:
            return self._namespace
        if named != "default":
            self._installation.ensure_namespace(named)
            return named
        return next(iter(self.watched_namespaces), None) or self.trial.objects.namespace

    def _past_webhooks(self, request: Callable[[], Json | None]) -> Json:
        """A process that has just started may be ready before its webhook listens. Nothing is done until then."""
        failure = ""

        def answer() -> list[Json] | None:
            nonlocal failure
            try:
                return [request() or {}]
            except ApiError as error:
                failure = str(error)
                if not ("failed calling webhook" in failure or "conversion webhook for" in failure):
                    raise
                return None

        waiter = self.trial.deployment.context.waiter
        found = answer() or waiter.wait_for(
            "the operator's webhook to answer",
            answer,
            waiter.timings["startup"],
            lambda: f"{failure}\n{working.last_words(self.trial.deployment)}",
        )
        return found[0]

    def _readiness(self, needs_a_write: bool) -> tuple[Callable[[], bool], Callable[[], str]]:
        timings = self.trial.judge.timings
        began = time.monotonic()

        def has_acted() -> bool:
            writes = filter(is_write, self.trial.history.of(ApiCall, self._changed_at))
            done = (
                call for call in writes if call.faulted or (call.has_succeeded and not call.changed_nothing)
            )
            return any(done) or not needs_a_write

        def probe() -> bool:
            is_done = working.is_done(self.trial, began, self._changed_at, self.restless)
            never_rests = time.monotonic() - began > timings["reaction"].seconds  # which is for OP-2 to judge
            return (is_done or never_rests) and has_acted() and not self._lacks()

        def describe() -> str:
            causes = (
                self._lacks() if has_acted() else [f"the operator wrote nothing for {self}", *self._lacks()]
            )
            return "\n".join([*causes, working.last_words(self.trial.deployment)])

        return probe, describe

    def _lacks(self) -> list[str]:
        found = []
        for obj, ready in self._awaited():
            now = self._kube.refresh(obj)
            lack = readiness.lack(now, ready) if now else "it is gone"
            if lack:
                asked = f" (the target's `ready` is {ready})" if ready else ""
                found.append(f"{title_of(obj)} is not ready: {lack}{asked}")
        return found

    def _awaited(self) -> list[tuple[Json, str | None]]:
        """The subjects, and any other sample whose kind `ready` names, each with its expression."""
        if not isinstance(self._ready, dict):
            return [(obj, self._ready) for obj in self.subjects]
        named = [obj for obj in self.dependencies if obj["kind"] in self._ready]
        return [(obj, self._ready.get(obj["kind"])) for obj in self.subjects + named]

    def _left(self) -> list[Json]:
        return list(filter(None, map(self._kube.refresh, self.subjects)))

    def _describe_left(self) -> str:
        stuck = []
        for obj in self._left():
            finalizers = ", ".join(obj["metadata"].get("finalizers", [])) or "no finalizer"
            stuck.append(f"{title_of(obj)} is still there, with {finalizers}")
        return "\n".join([*stuck, working.last_words(self.trial.deployment)])

    def _remove_children(self) -> None:
        """The next trial uses the same names."""

        def are_gone() -> bool:
            left = [child.object for child in self.children() if self._kube.refresh(child.object)]
            for obj in left:
                self._kube.delete(obj, force=True)
            return not left

        self.trial.deployment.flush()
        self.trial.judge.wait_for(
            "the samples' children to be gone", are_gone, self.trial.judge.timings["cleanup"]
        )
