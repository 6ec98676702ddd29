"""The vocabulary for any operator: its samples, with `faults` for what is tried at many places."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from pytest_spurconform._base.errors import BadSample
from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.deploy.component import Component
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.deploy.manifests import pod_spec_of
from pytest_spurconform.history.records import ApiCall
from pytest_spurconform.oracles import permissions
from pytest_spurconform.profiles.operator import grants, working
from pytest_spurconform.profiles.operator.causes import with_usual_cause
from pytest_spurconform.profiles.operator.children import Children
from pytest_spurconform.profiles.operator.faults import Faults, acting_components
from pytest_spurconform.profiles.operator.instances import Instances
from pytest_spurconform.profiles.operator.runs import Runs
from pytest_spurconform.profiles.operator.stories import DELETION, LIFE
from pytest_spurconform.profiles.restarts import expect_no_restart
from pytest_spurconform.sweep import locks
from pytest_spurconform.sweep.clean_run import is_write
from pytest_spurconform.target.schema import ProfileSpec
from pytest_spurconform.testing.objects import title_of
from pytest_spurconform.testing.requirement import NotApplicable

# Puts the build of that target file in this one's place. It gives its spec, and a way to upgrade it.
InstallOlder = Callable[[Path], tuple[Deployment, ProfileSpec, Callable[[], None]]]


class Operator:
    def __init__(self, runs: Runs, install_older: InstallOlder) -> None:
        self.faults = Faults(runs)
        self._runs = runs
        self._install_older = install_older
        self._upgrade: Callable[[], None] = lambda: None

    def samples(self, *, on_new_pods: bool = False) -> Instances:
        """Not yet made, in a trial of their own."""
        return self._runs.samples(on_new_pods=on_new_pods)

    def ready_samples(self, *, on_new_pods: bool = False) -> Instances:
        """Made and ready, and with all done that follows in a clean run."""
        self._runs.clean_run(LIFE)
        tail = max(picture.tail_seconds for picture in self._runs.journal(LIFE).pictures())
        samples = self.samples(on_new_pods=on_new_pods)
        with samples.trial.judge.prerequisite("OP-1"):
            samples.create()
            samples.wait_until_ready()
        if tail:
            working.await_rest(samples.trial, Deadline(tail * 1.5, "the clean runs' tail"), samples.restless)
        return samples

    def require_working_deletion(self) -> None:
        self._runs.clean_run(DELETION)

    def children_of(self, samples: Instances) -> Children:
        return Children(self._runs, samples)

    def create_namesakes_of(self, samples: Instances) -> tuple[Instances, str]:
        """Returns them with their namespace."""
        if not samples.homes:
            raise NotApplicable("the samples' kinds have no namespace")
        if samples.watched_namespaces:
            raise NotApplicable(f"the operator watches only {', '.join(samples.watched_namespaces)}")
        namespace = samples.trial.objects.new_namespace("namesake")
        namesakes = self._runs.instances(namespace)
        try:
            namesakes.create()
        except BadSample as refusal:
            raise NotApplicable(f"the operator admits no namesake: {refusal.__cause__}") from refusal
        return namesakes, namespace

    def restart(self) -> None:
        trial = self._runs.trial
        began = trial.deployment.now()
        for component in trial.deployment.components.values():
            for replica in component.replicas:
                replica.restart()
            locks.release(component)
        trial.deployment.start()
        working.await_work(trial, began)
        trial.judge.fault("the operator restarts", "each of its processes got SIGKILL, and runs again")

    @contextlib.contextmanager
    def no_restart(self) -> Iterator[None]:
        with contextlib.ExitStack() as watching:
            for component in self._acting():
                watching.enter_context(
                    expect_no_restart(self._runs.trial, component, "repair with no restart")
                )
            yield

    def delete_dependencies_first(self, samples: Instances) -> None:
        """Then the samples go, with their namespace if it is theirs alone."""
        trial = samples.trial
        homes = samples.homes
        namespaces = [obj for obj in trial.objects.made if obj["kind"] == "Namespace"]
        doomed = [*samples.dependencies, *(obj for obj in namespaces if obj["metadata"]["name"] in homes)]
        if not doomed:
            raise NotApplicable("the samples depend on nothing, and have no namespace to themselves")
        for obj in doomed:
            trial.deployment.kube.delete(obj)
        titles = ", ".join(map(title_of, doomed))
        trial.judge.fault(
            "what the samples depend on goes first", f"the API server accepted the deletion of {titles}"
        )
        working.await_rest(trial, trial.judge.timings["still"], samples.restless)
        samples.delete()

    def expect_no_refusal(self, *, usually: str) -> None:
        trial = self._runs.trial

        def refusals() -> str | None:
            found = permissions.missing(trial.history)
            return with_usual_cause("\n".join(found), usually) if found else None

        for name, component in trial.deployment.components.items():
            if unused := permissions.unused(trial.history, name, grants.rules_of(component)):
                trial.judge.remark(f"advice: {name} did not use these permissions: {'; '.join(unused)}")
        trial.judge.expect_never(
            "it is refused nothing that it needs", refusals, trial.judge.timings["quiet"]
        )

    def expect_unready_without_lists(self, *, usually: str) -> None:
        self._runs.clean_run(LIFE)
        trial = self.samples().trial
        probed = {component: period for component in self._acting() if (period := _probe_period(component))}
        if not probed:
            raise NotApplicable("the operator has no readiness probe")
        trial.deployment.needs_new_pods = True
        for component, period in probed.items():
            component.remove()
            locks.release(component)
            hold = component.api.hold(verb=["list", "watch"])
            component.start(wait=False)
            hold.wait_until_fired(within=trial.judge.timings["startup"])
            self._expect_unready(component, period + trial.judge.timings["quiet"], usually)

    def paused_in_mid_work(self) -> Instances:
        """The pause comes while the operator's first create, or else its first write, is under way."""
        run = self._runs.clean_run(LIFE)
        writes = list(filter(is_write, run.history.of(ApiCall, run.steps[0].time)))
        first = min(writes, key=lambda call: call.verb != "create")
        samples = self.samples()
        trial = samples.trial
        with trial.deployment[first.component].api.hold(
            verb=first.facts["verb"], resource=first.resource
        ) as hold:
            samples.create()
            hold.wait_until_fired()
            samples.set_pause(self._pause, is_on=True)
        working.await_rest(trial, trial.judge.timings["quiet"], samples.restless)
        return samples

    def resume(self, samples: Instances) -> None:
        samples.set_pause(self._pause, is_on=False)

    def ready_samples_of_the_older_build(self) -> Instances:
        older = self._runs.spec.upgrades_from
        if older is None:
            raise NotApplicable("the target names no older build in `upgradesFrom`")
        self._runs.clean_run(LIFE)
        self._runs.close()
        deployment, spec, self._upgrade = self._install_older(older)
        self._runs.move_to(deployment, spec)
        samples = self.samples()
        samples.create()
        samples.wait_until_ready()
        return samples

    def upgrade(self) -> None:
        trial = self._runs.trial
        self._upgrade()
        began = trial.deployment.now()
        locks.release_abandoned(trial.deployment)
        trial.deployment.start()
        working.await_work(trial, began)
        trial.judge.fault(
            "the operator is upgraded", "this build's CRDs, RBAC and pods replaced the older one's"
        )

    @property
    def _pause(self) -> str:
        if self._runs.spec.pause is None:
            raise NotApplicable("the target names no `pause`")
        return self._runs.spec.pause

    def _acting(self) -> list[Component]:
        return [self._runs.trial.deployment[name] for name in acting_components(self._runs.clean_run(LIFE))]

    def _expect_unready(self, component: Component, window: Deadline, usually: str) -> None:
        def violation() -> str | None:
            if any(replica.is_ready for replica in component.replicas):
                return with_usual_cause("it is ready, and no list has been answered", usually)
            return None

        self._runs.trial.judge.expect_never(f"{component.name} is not ready", violation, window)


def _probe_period(component: Component) -> Deadline | None:
    """By when its readiness probe has surely been tried."""
    [container] = [
        one for one in pod_spec_of(component.manifest)["containers"] if one["name"] == component.container
    ]
    probe = container.get("readinessProbe")
    return probe and Deadline(
        probe.get("initialDelaySeconds", 0) + probe.get("periodSeconds", 10), "its probe"
    )
