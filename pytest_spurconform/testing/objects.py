"""The Kubernetes objects and watches of one test, removed when it ends."""

import contextlib
from collections.abc import Callable

from pytest_spurconform._base import names
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.kube.client import ApiError, Json, name_of
from pytest_spurconform.kube.watch import Change, Watch
from pytest_spurconform.profiles import CUSTOM


class Objects:
    def __init__(self, deployment: Deployment) -> None:
        self.watches: list[Watch] = []
        self._deployment, self._kube, self._judge = deployment, deployment.kube, deployment.judge
        self._made: list[Json] = []
        self._undo: list[Callable[[], object]] = []
        self._states: dict[str, str] = {}
        self._namespace: str | None = None

    name = staticmethod(names.fresh)

    @property
    def namespace(self) -> str:
        """This test's own namespace, where objects go unless they name another."""
        self._namespace = self._namespace or self.new_namespace()
        return self._namespace

    @property
    def made(self) -> list[Json]:
        """What the test has made, as it was then."""
        return list(self._made)

    def new_namespace(self, prefix: str = "test") -> str:
        name = name_of(
            self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.name(prefix)}})
        )
        account = {
            "apiVersion": "v1",
            "kind": "ServiceAccount",
            "metadata": {"name": "default", "namespace": name},
        }
        with contextlib.suppress(ApiError):  # pods need it at once; the cluster may have been quicker
            self._kube.create(account)
        return name

    def create(self, obj: Json) -> Json:
        obj = self._deployment.installation.labelled(obj)
        if (
            self._kube.resource(obj["apiVersion"], obj["kind"]).namespaced
            and "namespace" not in obj["metadata"]
        ):
            obj["metadata"]["namespace"] = self.namespace
        return self.adopt(self._kube.create(obj))

    def adopt(self, obj: Json) -> Json:
        """Has an object removed when the test ends."""
        self._made.append(obj)
        self._judge.note("test", "change", f"creates {obj['kind']} {name_of(obj)}")
        return obj

    def at_end(self, undo: Callable[[], object]) -> None:
        self._undo.append(undo)

    def watch(
        self, api_version: str, kind: str, namespace: str | None = None, *, labels: str = "", fields: str = ""
    ) -> Watch:
        """Records a resource from now on. `labels` and `fields` take selectors."""
        resource = self._kube.resource(api_version, kind)
        self.watches.append(Watch(resource, namespace, labels=labels, fields=fields, on_change=self._note))
        return self.watches[-1]

    def snapshot(self) -> list[Json]:
        """What the test made or watched, as it is now."""
        current = [self._kube.refresh(obj) for obj in self._made[-50:]]
        found = [*filter(None, current), *(obj for watch in self.watches for obj in watch.objects[-50:])]
        return list({obj["metadata"]["uid"]: obj for obj in found}.values())

    def clear(self) -> None:
        """Newest first, and while the components still run, so that they can drop their finalizers."""
        while self.watches:
            self.watches.pop().close()
        made, self._made, self._namespace = self._made[::-1], [], None
        with self._deployment.cleaning():
            self._remove([obj for obj in made if obj["kind"] not in ("Node", "Namespace")])
            while self._undo:
                self._undo.pop()()
            for obj in made:
                if obj["kind"] == "Namespace":
                    self._deployment.installation.remove_pods(name_of(obj))
                # A suite knows what it left in a namespace, which can wait for the deployment's end.
                if obj["kind"] == "Node" or (
                    obj["kind"] == "Namespace" and self._deployment.profile.name == CUSTOM
                ):
                    self._kube.delete(obj)

    def _remove(self, objects: list[Json]) -> None:
        def left() -> list[Json]:
            objects[:] = filter(self._kube.refresh, objects)
            return objects

        with self._deployment.cleaning():
            for obj in objects:
                self._kube.delete(obj, grace=0)
            if not self._deployment.is_spoiled:
                self._judge.wait_for(
                    "the test's objects to be gone", lambda: not left(), self._judge.timings["cleanup"]
                )
        if left():
            for component in self._deployment.components.values():
                component.remove()  # or it could put a finalizer back
            for obj in objects:
                self._kube.delete(obj, force=True)

    def _note(self, change: Change) -> None:
        obj = change.object
        if obj["kind"] == "Event":
            self._judge.note(
                "cluster", "event", f"{obj.get('reason')}: {obj.get('note') or obj.get('message')}"
            )
            return
        state = "deleted" if change.type == "DELETED" else _state(obj)
        if self._states.get(obj["metadata"]["uid"]) != state:
            self._states[obj["metadata"]["uid"]] = state
            self._judge.note("cluster", "change", f"{obj['kind']} {name_of(obj)}: {state or 'exists'}")


def _state(obj: Json) -> str:
    status, spec = obj.get("status") or {}, obj.get("spec") or {}
    words = [status[key] for key in ("phase", "state", "status") if isinstance(status.get(key), str)]
    words += [
        f"{key}={spec[key]}" for key in ("nodeName", "unschedulable", "holderIdentity") if spec.get(key)
    ]
    for found in status.get("conditions") or []:
        words.append(
            f"{found['type']}={found['status']}{'/' + found['reason'] if found.get('reason') else ''}"
        )
    return ", ".join(words)
