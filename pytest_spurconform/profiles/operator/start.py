"""Gets the operator to the point at which it works."""

from pytest_spurconform._base import processes
from pytest_spurconform._base.errors import NotStarted
from pytest_spurconform.engine import locks
from pytest_spurconform.history.records import ApiCall, Restart
from pytest_spurconform.testing.trial import Trial

_CRASHES_OF_A_LOOP = 3


def start(trial: Trial) -> bool:
    """Returns whether any process had to be started."""
    deployment = trial.deployment
    began = deployment.now()
    was_running = all(component.replicas for component in deployment.components.values())
    locks.release_abandoned(deployment)
    deployment.start()
    if not was_running:
        await_first_look(trial, began)
    return not was_running


def await_first_look(trial: Trial, since: float) -> None:
    """A process is ready long before it has its Lease and its first lists."""
    own = {resource.plural for resource in trial.deployment.context.installation.custom_resources}

    def has_looked() -> bool:
        crashes = [restart for restart in trial.history.of(Restart, since) if restart.is_crash]
        if len(crashes) >= _CRASHES_OF_A_LOOP:
            name = crashes[-1].component
            log = processes.last_lines(trial.deployment[name].log())
            raise NotStarted(
                f"component {name} keeps exiting before it reads its resources. Its last lines:\n{log}"
            )
        reads = [call for call in trial.history.of(ApiCall, since) if call.verb in ("list", "watch")]
        return any(call.resource in own or not own for call in reads)

    # One that never looks is judged by what it then leaves undone.
    trial.judge.observe(has_looked, trial.judge.timings["startup"])
