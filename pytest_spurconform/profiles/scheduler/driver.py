"""A pod scheduler, seen through the Nodes that it watches and the bindings that it writes."""

import contextlib
from collections.abc import Iterator

from pytest_spurconform._base import names
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.faults.rules import Rule
from pytest_spurconform.kube.client import Json, condition, name_of
from pytest_spurconform.profiles.restarts import expect_no_restart
from pytest_spurconform.testing.requirement import NotApplicable
from pytest_spurconform.testing.trial import Trial

_POOL = "spurconform.io/pool"
_MARK = "spurconform.io/mark"
_HOSTNAME = "kubernetes.io/hostname"


def _is_unschedulable(pod: Json) -> bool:
    return (condition(pod, "PodScheduled") or {}).get("reason") == "Unschedulable"


class Scheduler:
    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._deployment = trial.deployment
        self._objects = trial.objects
        self._nodes = trial.nodes
        self._judge = trial.judge
        self._component = trial.deployment["scheduler"]
        self._api = self._component.api
        self._placement = trial.judge.timings["placement"]
        self._pods = trial.objects.watch("v1", "Pod", trial.objects.namespace)
        self._deleted: set[str] = set()
        trial.nodes.labels = {_POOL: names.fresh("pool")}

    def wait_until_started(self) -> None:
        """A scheduler need have no probe, so its first look at the Nodes counts as one."""
        api = self._component.replica.api
        self._component.wait("the scheduler to ask for Nodes", lambda: api.calls(resource="nodes", since=0))

    def add_node(self, name: str | None = None) -> str:
        node = self._nodes.create(name)
        self._deleted.discard(node)
        return node

    def add_favourite_and_spare(self) -> tuple[str, str]:
        """Two Nodes, with proof that pods which prefer the first, or fit only it, go there while it exists."""
        spare = self.add_node()
        favourite = self.add_node()
        self.expect_bound(self.create_pod(fits_only=favourite), to=favourite)
        baseline = self.create_pod(prefers=favourite)
        if self.expect_bound(baseline) != favourite:
            raise HarnessError(
                f"the scheduler ignores preferred node affinity, so a pod that avoids {favourite} proves nothing"
            )
        return favourite, spare

    def delete_node(self, node: str) -> None:
        self._nodes.delete(node)
        self._deleted.add(node)

    def delete_node_unseen(self, node: str, *, then_change: str, gap: bool = False) -> Rule:
        """Withholds the deletion. A later change does arrive, so that a resumed watch replays nothing."""
        withhold = self._api.gap if gap else self._api.drop_events
        rule = withhold(resource="nodes", name=node, event="DELETED")
        self.delete_node(node)
        rule.wait_until_fired()
        self.wait_until_caught_up(then_change)
        return rule

    def delete_node_in_a_gap(self, node: str, *, then_change: str) -> None:
        """Withholds the deletion and expires the watch with 410. Returns once the scheduler has dealt with that."""
        gap = self.delete_node_unseen(node, then_change=then_change, gap=True)
        expired_at = self._deployment.now()
        gap.lift()
        self._judge.note("test", "fault", "the watch of Nodes expires with 410")
        self._judge.expect(
            "the scheduler reads the Nodes again after 410",
            lambda: self._api.calls(resource="nodes", verb=["list", "watch"], since=expired_at),
            observed=lambda: "it neither listed nor watched Nodes again",
        )
        self.expect_caught_up(then_change)

    def wait_until_caught_up(self, node: str) -> None:
        with self._judge.prerequisite("SCH-1"):
            self.expect_caught_up(node)

    def expect_caught_up(self, node: str) -> None:
        """A pod that needs a new label of `node` is bound, so every earlier change of a Node has been handled."""
        mark = {_MARK: names.fresh("mark")}
        self._nodes.label(node, mark)
        self.expect_bound(self._create_pod(names.fresh("probe"), mark), to=node)

    def create_pod(self, *, prefers: str | None = None, fits_only: str | None = None) -> str:
        """A bare pod: no controller replaces it, so a wrong binding stays to be seen."""
        return self._create_pod(names.fresh("pod"), {_HOSTNAME: fits_only} if fits_only else {}, prefers)

    def expect_bound(self, pod: str, *, to: str | None = None) -> str:
        def bound() -> str | None:
            node = self._node_of(pod)
            return node if to in (None, node) else None

        return self._judge.expect(
            f"{pod} is bound to {to}" if to else f"{pod} is bound",
            bound,
            self._placement,
            lambda: self._describe(pod),
            give_up=lambda: self._node_of(pod),
        )

    def expect_unschedulable(self, pod: str, *, witness: str) -> None:
        """It is called Unschedulable, and is still unbound once a later pod has been bound to `witness`."""
        self._judge.expect(
            f"{pod} is reported Unschedulable",
            lambda: any(map(_is_unschedulable, self._pods.versions(pod))),
            self._placement,
            lambda: self._describe(pod),
            give_up=lambda: self._node_of(pod),
        )
        self.expect_caught_up(witness)
        self._judge.expect_that(f"{pod} stays unbound", not self._node_of(pod), self._describe(pod))

    def create_pod_refused_once(self, node: str, *, kind: str) -> str:
        """A pod that fits only `node`. Its first binding is answered with a NotFound that names the Node."""
        pod = names.fresh("pod")
        self._withhold_updates(node)
        self._refuse_bindings(pod, node, kind, times=1)
        return self._create_pod(pod, {_HOSTNAME: node})

    def create_pod_always_refused(self, ghost: str) -> str:
        """A pod that fits only a deleted Node. A GET of that Node gets NotFound, and so does every binding."""
        pod = names.fresh("pod")
        self._refuse_bindings(pod, ghost, "nodes", must_fire=False)  # one that asks first sends none
        return self._create_pod(pod, {_HOSTNAME: ghost})

    @contextlib.contextmanager
    def one_false_not_found(self, node: str) -> Iterator[None]:
        """Answers one GET of `node` with 404. A scheduler that sends none cannot be judged on it."""
        rule = self._api.fail(404, verb="get", resource="nodes", name=node, times=1, must_fire=False)
        try:
            yield
        finally:
            if rule.fired:
                self._judge.fault(rule.description, rule.proof)
        if not rule.fired:
            raise NotApplicable("the scheduler binds pods without a GET of their Node, so none could fail")

    @contextlib.contextmanager
    def no_help_from_the_watch(self, node: str) -> Iterator[None]:
        """An update of `node`, a relist or a restart would mend the cache, and so hide what is judged."""
        began = self._deployment.now()
        with (
            expect_no_restart(self._trial, self._component, "recovery with no restart"),
            self._withhold_updates(node),
        ):
            yield
        relists = self._api.calls(resource="nodes", relist=True, since=began)
        asked = self._api.calls(resource="nodes", since=began) + self._api.calls(
            subresource="binding", since=began
        )
        refusals = [call.time for call in asked if call.code == 404]
        # A relist in answer to a NotFound is a way to recover. One before it is luck.
        if relists and not (refusals and min(refusals) < relists[0].time):
            raise HarnessError(
                "the scheduler happened to list Nodes again, which hides whether it can recover"
            )

    def _refuse_bindings(
        self, pod: str, node: str, kind: str, *, times: int | None = None, must_fire: bool = True
    ) -> None:
        self._api.fail(
            404,
            f'{kind} "{node}" not found',
            details={"kind": kind, "name": node},
            subresource="binding",
            name=pod,  # a scheduler whose cache lags may bind an earlier pod again, and so use up the fault
            times=times,
            must_fire=must_fire,
        )

    def _withhold_updates(self, node: str) -> Rule:
        """The cluster's controllers update new Nodes, and any update would put an evicted one back."""
        return self._api.drop_events(resource="nodes", name=node, event="MODIFIED", must_fire=False)

    def _create_pod(self, name: str, selector: dict[str, str], prefers: str | None = None) -> str:
        requests = {"cpu": "10m", "memory": "16Mi"}
        spec: Json = {
            "schedulerName": self._deployment.settings["schedulerName"],
            "nodeSelector": self._nodes.labels | selector,
            "tolerations": [self._nodes.toleration],
            "containers": [{"name": "main", "image": "never-pulled", "resources": {"requests": requests}}],
        }
        if prefers:
            term = {"matchExpressions": [{"key": _HOSTNAME, "operator": "In", "values": [prefers]}]}
            preferred = [{"weight": 100, "preference": term}]
            spec["affinity"] = {
                "nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}
            }
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}
        return name_of(self._objects.create(pod))

    def _node_of(self, pod: str) -> str | None:
        # From history: the garbage collector removes a pod that was bound to a missing Node.
        return next(filter(None, (seen["spec"].get("nodeName") for seen in self._pods.versions(pod))), None)

    def _describe(self, pod: str) -> str:
        node = self._node_of(pod)
        if node in self._deleted:
            return f"{pod} is bound to the deleted Node {node}"
        if node:
            return f"{pod} is bound to {node}"
        said = condition(self._pods.get(pod), "PodScheduled")
        verdict = f"{said.get('reason')}: {said.get('message')}" if said else "no PodScheduled condition"
        tries = self._api.calls(subresource="binding", name=pod)
        return f"{pod} is unbound ({verdict}); bindings sent: {', '.join(str(one.code) for one in tries) or 'none'}"
