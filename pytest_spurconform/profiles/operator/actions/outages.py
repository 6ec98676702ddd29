"""What befalls the operator's process."""

import contextlib
import time

from pytest_spurconform._base.errors import Nonconformance, NotStarted
from pytest_spurconform.deploy.component import Component
from pytest_spurconform.deploy.manifests import pod_spec_of
from pytest_spurconform.engine import locks
from pytest_spurconform.history.records import Fault
from pytest_spurconform.oracles import leaders
from pytest_spurconform.profiles.operator import start
from pytest_spurconform.profiles.operator.actions.registry import action
from pytest_spurconform.profiles.operator.copies import CannotApply, Copy
from pytest_spurconform.testing.leadership import Leadership

_SECONDS_A_LOOK = 0.05


@action
def restart(copy: Copy) -> None:
    deployment = copy.trial.deployment
    began = deployment.now()
    try:
        for component in deployment.components.values():
            for replica in component.replicas:
                replica.restart()
            locks.release(component)
        deployment.start()
        start.await_first_look(copy.trial, began)
    except NotStarted as error:
        raise Nonconformance("the operator runs again", str(error)) from error
    copy.run.settle()


@action
def outage(copy: Copy) -> None:
    """No component reaches the API server, for longer than any of their Leases lasts."""
    components = copy.trial.deployment.components.values()
    seconds = [copy.run.batch.stage.quiet]
    for component in components:
        leases = leaders.leases_of(copy.history, component.name)
        seconds += [Leadership(component, lease).duration.seconds for lease in leases]
    before = {replica: replica.restarts for component in components for replica in component.replicas}
    with contextlib.ExitStack() as cuts:
        for component in components:
            cuts.enter_context(component.api.cut(must_fire=False))
        _note(copy, f"the API server cannot be reached for {max(seconds):g} s and more")
        time.sleep(max(seconds) + copy.run.batch.stage.still)
    for component in components:
        if all(replica.restarts > before.get(replica, 0) for replica in component.replicas):
            locks.release(component)


@action
def upgrade(copy: Copy) -> None:
    copy.run.batch.stage.upgrade()
    _note(copy, "this build's CRDs, RBAC and pods replace the older one's")
    start.start(copy.trial)
    copy.run.settle()


@action
def start_without_lists(copy: Copy, components: list[str]) -> None:
    deployment = copy.trial.deployment
    probed = {
        deployment[name]: seconds for name in components if (seconds := _probe_seconds(deployment[name]))
    }
    if not probed:
        raise CannotApply("the operator has no readiness probe")
    deployment.needs_new_pods = True
    for component, seconds in probed.items():
        component.remove()
        locks.release(component)
        hold = component.api.hold(verb=["list", "watch"])
        component.start(wait=False)
        hold.wait_until_fired(within=deployment.timings["startup"])
        _note(copy, f"{component.name} starts, and its lists are held")
        until = time.monotonic() + seconds + copy.run.batch.stage.quiet
        while time.monotonic() < until:
            if any(replica.is_ready for replica in component.replicas):
                raise Nonconformance(
                    f"{component.name} is not ready", "it is ready, and no list has been answered"
                )
            copy.run.pause(_SECONDS_A_LOOK)
        hold.release()


def _note(copy: Copy, text: str) -> None:
    copy.history.append(Fault(time=time.monotonic(), text=text))


def _probe_seconds(component: Component) -> float:
    """By when its readiness probe has surely been tried."""
    containers = pod_spec_of(component.manifest)["containers"]
    probe = next(one for one in containers if one["name"] == component.container).get("readinessProbe")
    return float(probe.get("initialDelaySeconds", 0) + probe.get("periodSeconds", 10)) if probe else 0
