"""The Kubernetes objects and watches of one trial, removed when it ends."""

import contextlib
from collections.abc import Callable
from functools import partial

from pytest_spurconform._base import names
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.kube.client import ApiError, Json, name_of
from pytest_spurconform.kube.watch import Watch
from pytest_spurconform.target.profile import CUSTOM
from pytest_spurconform.testing.cleanup import Cleanup
from pytest_spurconform.testing.judge import Judge

_MOST_IN_A_SNAPSHOT = 50


def title_of(obj: Json) -> str:
    return f"{obj['kind']} {name_of(obj)}"


class Objects:
    def __init__(self, deployment: Deployment, judge: Judge, cleanup: Cleanup) -> None:
        self.watches = deployment.monitor.watches
        self._deployment = deployment
        self._kube = deployment.kube
        self._installation = deployment.context.installation
        self._judge = judge
        self._cleanup = cleanup
        self._made: list[Json] = []
        self._undo: list[Callable[[], object]] = []
        self._namespace: str | None = None

    @staticmethod
    def name(prefix: str) -> str:
        """A name that no other test or run has used."""
        return names.fresh(prefix)

    @property
    def namespace(self) -> str:
        """This test's own namespace, where objects go unless they name another."""
        self._namespace = self._namespace or self.new_namespace()
        return self._namespace

    @property
    def namespaces(self) -> set[str]:
        """Where the test has put things."""
        own = {name_of(obj) for obj in self._made if obj["kind"] == "Namespace"}
        return own | {obj["metadata"]["namespace"] for obj in self._made if "namespace" in obj["metadata"]}

    @property
    def made(self) -> list[Json]:
        """What the test has made, as it was then."""
        return list(self._made)

    def new_namespace(self, prefix: str = "test") -> str:
        return self.make_namespace(self.name(prefix), {})

    def make_namespace(self, name: str, labels: dict[str, str]) -> str:
        self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
        metadata = {"name": "default", "namespace": name}
        with contextlib.suppress(ApiError):  # pods need it at once; the cluster may have been quicker
            self._kube.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})
        return name

    def create(self, obj: Json) -> Json:
        is_namespaced = self._kube.resource(obj["apiVersion"], obj["kind"]).namespaced
        if is_namespaced and "namespace" not in obj["metadata"]:
            obj = obj | {"metadata": obj["metadata"] | {"namespace": self.namespace}}
        return self.adopt(self._kube.create(self._installation.labelled(obj)))

    def adopt(self, obj: Json) -> Json:
        """Has an object removed when the test ends."""
        self._made.append(self._installation.claim(obj))
        self._judge.note("test", "change", f"creates {title_of(obj)}")
        return obj

    def at_end(self, undo: Callable[[], object]) -> None:
        self._undo.append(undo)

    def watch(
        self, api_version: str, kind: str, namespace: str | None = None, *, labels: str = "", fields: str = ""
    ) -> Watch:
        """Records a resource from now on. `labels` and `fields` take selectors."""
        resource = self._kube.resource(api_version, kind)
        watch = Watch(resource, namespace, labels=labels, fields=fields, history=self._judge.history)
        self.watches.append(watch)
        return watch

    def snapshot(self) -> list[Json]:
        """What the test made or watched, as it is now."""
        found = list(filter(None, map(self._kube.refresh, self._made[-_MOST_IN_A_SNAPSHOT:])))
        for watch in self.watches:
            found += watch.objects[-_MOST_IN_A_SNAPSHOT:]
        return list({obj["metadata"]["uid"]: obj for obj in found}.values())

    def clear(self) -> None:
        """Newest first, and while the components still run, so that they can drop their finalizers."""
        while self.watches:
            self.watches.pop().close()
        made = self._made[::-1]
        undo = self._undo[::-1]
        self._made = []
        self._undo = []
        self._namespace = None
        contents = [
            self._installation.as_stored(obj) for obj in made if obj["kind"] not in ("Node", "Namespace")
        ]
        steps: list[Callable[[], object]] = [partial(self._kube.delete, obj, grace=0) for obj in contents]
        steps += [partial(self._wait_until_gone, contents), partial(self._force_out, contents), *undo]
        for obj in made:
            if obj["kind"] == "Namespace":
                steps.append(partial(self._installation.remove_pods, name_of(obj)))
            # A suite knows what it left in a namespace, which can wait for the deployment's end.
            if obj["kind"] == "Node" or (
                obj["kind"] == "Namespace" and self._deployment.profile.name == CUSTOM
            ):
                steps.append(partial(self._kube.delete, obj))
        self._cleanup.run_all(steps)

    def _wait_until_gone(self, left: list[Json]) -> None:
        """Leaves in the list those that are still there."""

        def are_gone() -> bool:
            left[:] = [obj for obj in left if self._kube.refresh(obj)]
            return not left

        if not (are_gone() or self._deployment.needs_new_pods):
            self._judge.wait_for("the test's objects to be gone", are_gone, self._judge.timings["cleanup"])

    def _force_out(self, left: list[Json]) -> None:
        if left:
            # The components go first, or they could put a finalizer back.
            self._cleanup.run_all([component.remove for component in self._deployment.components.values()])
            self._installation.force_out(left)
