"""Whether the operator's processes are at work, and what they last said."""

import time
from collections.abc import Collection

from pytest_spurconform._base import processes
from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.history import probe_reads
from pytest_spurconform.history.records import ApiCall
from pytest_spurconform.oracles import rest
from pytest_spurconform.sweep import locks
from pytest_spurconform.testing.trial import Trial

_LINES_SHOWN = 6


def start(trial: Trial) -> None:
    deployment = trial.deployment
    was_running = all(component.replicas for component in deployment.components.values())
    locks.release_abandoned(deployment)
    deployment.start()
    if not was_running:
        await_work(trial, trial.history.start)


def await_work(trial: Trial, since: float) -> None:
    """A process is ready long before it has its Lease and its first lists."""
    timings = trial.judge.timings
    own = {resource.plural for resource in trial.deployment.context.installation.custom_resources}

    def has_looked() -> bool:
        reads = [call for call in trial.history.of(ApiCall, since) if call.verb in ("list", "watch")]
        return any(call.resource in own or not own for call in reads)

    # One that never looks is judged by what it then leaves undone.
    trial.judge.observe(has_looked, timings["startup"])
    await_rest(trial, timings["still"], since=since)


def await_rest(trial: Trial, window: Deadline, ignored: Collection[str] = (), since: float = 0) -> None:
    """Some builds never rest, which OP-2 judges."""
    since = since or time.monotonic()
    longest = window + trial.judge.timings["reaction"]
    trial.judge.observe(lambda: is_at_rest(trial, since, window, ignored), longest)


def is_at_rest(trial: Trial, since: float, window: Deadline, ignored: Collection[str]) -> bool:
    probe_reads.note("outside")  # the clock
    return rest.seconds_at_rest(trial.history, since, time.monotonic(), ignored) >= window.seconds


def is_done(trial: Trial, since: float, changed_at: float, ignored: Collection[str]) -> bool:
    """At rest, and not merely because a fault holds it up."""
    since = max(since, trial.deployment.context.waiter.undisturbed_since)
    if not is_at_rest(trial, since, trial.judge.timings["still"], ignored):
        return False
    replicas = [one.name for component in trial.deployment.components.values() for one in component.replicas]
    return not (rest.owes_a_retry(trial.history, changed_at) or rest.owes_a_watch(trial.history, replicas))


def last_words(deployment: Deployment) -> str:
    parts = []
    for name, component in deployment.components.items():
        lines = processes.last_lines(component.log(), _LINES_SHOWN)
        parts.append(f"The last lines of {name}:\n{lines or '  (its log is empty)'}")
    return "\n".join(parts)
