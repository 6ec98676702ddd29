"""The pods that a test puts on its nodes."""

from pytest_spurconform import Trial
from pytest_spurconform.kube.client import Json, name_of
from pytest_spurconform.profiles.nodewright.activity import Activity

IMAGE = "spurconform.invalid/nothing"  # nothing runs on a simulated Node
_PROTECTED = "spurconform.io/protected"
_LINGERING = "spurconform.io/lingering"


class Workloads:
    def __init__(self, trial: Trial, activity: Activity, resource_name: str) -> None:
        self.pods: list[Json] = []
        self.protected_labels = {_PROTECTED: resource_name}
        self._kube = trial.deployment.kube
        self._judge = trial.judge
        self._objects = trial.objects
        self._nodes = trial.nodes
        self._activity = activity
        self._watch = trial.objects.watch("v1", "Pod", labels=_PROTECTED)
        trial.at_end(self.remove_lingering)

    def add(
        self,
        node: str,
        name: str | None = None,
        *,
        namespace: str | None = None,
        phase: str = "Running",
        protected: bool = True,
        lingers: bool = False,
    ) -> Json:
        """Puts a pod on the node. One that `lingers` stays there after its eviction."""
        metadata = {
            "name": name or self._objects.name("training" if protected else "bystander"),
            "namespace": namespace or self._objects.namespace,
            "labels": self.protected_labels if protected else {_PROTECTED: "no"},
            "annotations": self._nodes.in_phase(phase),
            "finalizers": [_LINGERING] if lingers else [],
        }
        containers = [{"name": "work", "image": IMAGE}]
        spec = {"nodeName": node, "containers": containers, "tolerations": [self._nodes.toleration]}
        pod = self._objects.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
        self.pods.append(pod)
        return pod

    def finish(self, pod: Json) -> None:
        self._nodes.set_phase(pod, "Succeeded")
        self._wait_for_phase(pod, "Succeeded")

    def delete(self, pod: Json) -> None:
        self._kube.delete(pod)
        self._judge.wait_for(f"{namespaced_name(pod)} to be gone", lambda: not self.latest(pod))

    def on(self, node: str) -> list[Json]:
        return [pod for pod in self.pods if pod["spec"]["nodeName"] == node]

    def latest(self, pod: Json) -> Json | None:
        return self._watch.get(name_of(pod), pod["metadata"]["namespace"])

    def wait_for_phases(self) -> None:
        """Until each pod that is left is in the phase that the test gave it."""
        for pod in self.pods:
            latest = self.latest(pod) or self._kube.refresh(pod)
            if latest:
                self._wait_for_phase(pod, self._nodes.wanted_phase(latest))

    def remove_lingering(self) -> None:
        for pod in self.pods:
            if pod["metadata"].get("finalizers"):
                self._kube.delete(pod, force=True)

    def _wait_for_phase(self, pod: Json, phase: str) -> None:
        def in_phase() -> Json | None:
            latest = self.latest(pod)
            return latest if latest and latest["status"]["phase"] == phase else None

        version = self._judge.wait_for(f"{namespaced_name(pod)} to be {phase}", in_phase)
        # Watches keep no order among themselves, so what the test does next could overtake the pod.
        self._activity.let_see("pods", version, self._judge.timings["hold"])


def namespaced_name(pod: Json) -> str:
    return f"{pod['metadata']['namespace']}/{name_of(pod)}"
