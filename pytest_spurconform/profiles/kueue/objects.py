"""The objects that a test gives Kueue, in whichever API versions the build serves, and who has heard of them."""

from pytest_spurconform._base import names
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.deploy.replica import Replica
from pytest_spurconform.faults.matching import EventMatch
from pytest_spurconform.kube.client import ApiError, Json, Kube, name_of
from pytest_spurconform.testing.objects import title_of
from pytest_spurconform.testing.trial import Trial

GROUP = "kueue.x-k8s.io"
_PLURALS = {
    "Topology": "topologies",
    "ResourceFlavor": "resourceflavors",
    "ClusterQueue": "clusterqueues",
    "LocalQueue": "localqueues",
    "Workload": "workloads",
}


def served_version(kube: Kube, kind: str) -> str:
    """The stored version if it is served, since any other may need a conversion webhook."""
    crds = kube.resource("apiextensions.k8s.io/v1", "CustomResourceDefinition")
    crd = crds.get(f"{_PLURALS[kind]}.{GROUP}")
    served = [version for version in crd["spec"]["versions"] if version["served"]] if crd else []
    if not served:
        raise HarnessError(f"the cluster serves no {kind} of {GROUP}; point `crds` at all the build's CRDs")
    return f"{GROUP}/{max(served, key=lambda version: version['storage'])['name']}"


class KueueObjects:
    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._kube = trial.deployment.kube
        self._judge = trial.judge
        self.versions = {kind: served_version(self._kube, kind) for kind in _PLURALS}
        self._made: list[Json] = []
        # By name: when the object came or went, and the watch event that tells so.
        self._news: dict[str, tuple[float, EventMatch]] = {}

    def create(self, kind: str, spec: Json, name: str | None = None) -> Json:
        metadata = {"name": name or names.fresh(kind.lower())}
        return self.add({"apiVersion": self.versions[kind], "kind": kind, "metadata": metadata, "spec": spec})

    def add(self, obj: Json) -> Json:
        refusals: list[ApiError] = []

        def create() -> Json | None:
            try:
                return self._trial.objects.create(obj)
            except ApiError as error:
                # A webhook's Service learns of a pod's coming or going a moment after we do.
                if "failed calling webhook" not in str(error):
                    raise
                refusals.append(error)
                return None

        what = f"{title_of(obj)} to be accepted"
        made = self._judge.wait_for(what, create, self._judge.timings["startup"], lambda: refusals[-1])
        self._made.append(made)
        is_namesake = name_of(made) in self._news
        self._remember_news(made, {"version": made["metadata"]["resourceVersion"]} if is_namesake else {})
        return made

    def delete(self, obj: Json) -> None:
        """Drops its finalizers too, as whoever replaces a flavor that is in use must."""
        self._kube.delete(obj, force=True)
        self._judge.note("test", "change", f"deletes {title_of(obj)}")
        self._judge.wait_for(f"{name_of(obj)} to be gone", lambda: not self._kube.refresh(obj))
        self._remember_news(obj, {"event": "DELETED"})

    def wait_until_sent(self, replica: Replica, obj: Json) -> None:
        """Until the replica has been told that `obj` was made or, if that came later, deleted."""
        name = name_of(obj)
        resource = _PLURALS.get(obj["kind"], "pods")
        since, telling = self._news[name]
        match: EventMatch = {"resource": resource, "name": name, "withheld": False}
        match.update(telling)

        def was_sent() -> bool:
            lists = replica.api.calls(resource=resource, relist=True, since=since)
            return bool(replica.api.events(**match)) or any(call.has_succeeded for call in lists)

        if self._judge.observe(was_sent, self._judge.timings["reaction"]):
            self._judge.note("operator", "step", f"{replica} has been sent {name}")
        elif replica.api.watches(resource=resource):
            raise HarnessError(
                f"{replica} watches {resource} but was not sent {name}, so it cannot be judged"
            )
        else:  # a follower need not watch at all: it may list everything once it leads
            self._judge.note("operator", "step", f"{replica} never asked for {name}")

    def remove_all(self, within: Deadline) -> None:
        made = self._made[::-1]
        for obj in made:
            self._kube.delete(obj, grace=0)
        self._judge.wait_for(
            "Kueue's objects to be gone", lambda: not any(map(self._kube.refresh, made)), within
        )

    def _remember_news(self, obj: Json, telling: EventMatch) -> None:
        self._news[name_of(obj)] = (self._trial.deployment.now(), telling)
