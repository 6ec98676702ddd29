"""Gets the operator to the point at which it works."""

from pytest_spurconform.engine import locks
from pytest_spurconform.history.records import ApiCall
from pytest_spurconform.testing.trial import Trial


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
        reads = [call for call in trial.history.of(ApiCall, since) if call.verb in ("list", "watch")]
        return any(call.resource in own or not own for call in reads)

    # One that never looks is judged by what it then leaves undone.
    trial.judge.observe(has_looked, trial.judge.timings["startup"])
