"""One run of one test or scenario."""

from collections.abc import Callable
from typing import Self

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.faults.rulebook import Rulebook
from pytest_spurconform.history.records import Stall
from pytest_spurconform.oracles import trust
from pytest_spurconform.testing.cleanup import Cleanup
from pytest_spurconform.testing.judge import Judge
from pytest_spurconform.testing.nodes import Nodes
from pytest_spurconform.testing.objects import Objects
from pytest_spurconform.testing.webhooks import Webhooks
from pytest_spurconform.testing.workloads import Workloads

_HARMLESS_STALL_SECONDS = 1  # Kubernetes' own objective for a request about one object
_HARMLESS_SHARE_OF_REACTION = 0.1


class Trial:
    """It owns its history, its rules and its objects. Use it in a `with`, at whose end all of them are gone."""

    def __init__(self, deployment: Deployment) -> None:
        context = deployment.context
        self.deployment = deployment
        self._harmless_stall = max(
            _HARMLESS_STALL_SECONDS, deployment.timings["reaction"].seconds * _HARMLESS_SHARE_OF_REACTION
        )
        if trust.long_stall(context.history.since(deployment.reset_at), self._harmless_stall):
            deployment.needs_new_pods = True  # they may be about to lose a Lease, or be backing off
        deployment.reset()
        self.history = context.history.since(deployment.now())
        self.rulebook = Rulebook(self.history, context.waiter)
        context.rulebook = self.rulebook
        self.judge = Judge(self.rulebook)
        self.cleanup = Cleanup(deployment)
        self.objects = Objects(deployment, self.judge, self.cleanup)
        self.nodes = Nodes(deployment, self.objects, self.judge)
        self.webhooks = Webhooks(deployment.kube, deployment.profile.name)
        self._at_end: list[Callable[[], object]] = []
        self._is_closed = False
        self._simulation = context.simulation
        if self._simulation:
            self._simulation.begin_trial()

    @property
    def workloads(self) -> Workloads:
        if self._simulation is None:
            raise HarnessError(
                f"the profile {self.deployment.profile.name} simulates no workloads; "
                "use `nodes`, or test under the profile `custom`"
            )
        return Workloads(self._simulation, self.deployment.kube, self.judge)

    def at_end(self, close: Callable[[], object]) -> None:
        """For a driver's own clean-up. It runs once the rules are lifted, and before the objects are removed."""
        self._at_end.append(close)

    def require_sound(self, *, has_failed: bool) -> None:
        """Raises HarnessError unless the pass, or the failure, is the build's own."""
        monitor = self.deployment.monitor
        self.deployment.flush()
        monitor.check()
        if has_failed:
            self.deployment.kube.open("GET", "/readyz").drain_conn()
            if self._simulation:
                self._simulation.require_images()
            if stall := self.long_stall():
                raise HarnessError(
                    f"{stall.who} stood still for {stall.seconds:.1f} s or more, which can upset a correct build. "
                    "Run it again on a less busy machine, or raise --spur-timing-scale."
                )
        if hole := trust.first_hole(self.history):
            raise HarnessError(f"the record has a hole, so there is no verdict: {hole.reason}")
        for fault in self.rulebook.required:
            if not fault.proof():
                raise HarnessError(f"a fault never fired, so there is no verdict: {fault.description}")

    def long_stall(self) -> Stall | None:
        """One that can upset a correct build."""
        self.deployment.monitor.record_stalls()
        return trust.long_stall(self.history, self._harmless_stall)

    def has_hole(self) -> bool:
        return bool(trust.first_hole(self.history))

    def close(self) -> None:
        """Every step is taken, whichever of them fails."""
        if self._is_closed:
            return
        self._is_closed = True
        steps = [self.rulebook.lift_all, *reversed(self._at_end), self.objects.clear]
        if self._simulation:
            # An operator may need healthy pods to drop its finalizers.
            steps = [self._simulation.pods.lift_all, *steps, self._simulation.pool.close]
        self.cleanup.run_all(steps)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind:
            self.deployment.needs_new_pods = True
        self.close()
