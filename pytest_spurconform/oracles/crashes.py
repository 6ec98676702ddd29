"""Exits that nobody asked for, and panics, which a controller often recovers from and only logs."""

import re

from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import ApiCall, Call, Output, Restart
from pytest_spurconform.oracles.symptom import Symptom

# As Go's runtime, apimachinery, controller-runtime, net/http and Rust word it.
_PANIC = re.compile(
    r"^panic: |^fatal error: |Observed a panic|panic: .*\[recovered\]|http: panic serving|^thread .* panicked at",
    re.MULTILINE,
)


def crashes(history: History) -> list[Symptom]:
    panicked = {output.component for output in history.of(Output) if _PANIC.search(output.text)}
    exited = {restart.component for restart in history.of(Restart) if restart.is_crash}
    symptoms = [Symptom("panic", name, f"{name} panics") for name in sorted(panicked)]
    return symptoms + [Symptom("exit", name, f"{name} exits by itself") for name in sorted(exited - panicked)]


def is_at_start_up(history: History, call: Call) -> bool:
    """Whether its process had yet to open a watch, as every process of its component does in the end."""
    watches = [one for one in history.of(ApiCall, since=0) if one.verb == "watch"]
    watches = [watch for watch in watches if watch.component == call.component]
    restarts = [one.time for one in history.of(Restart, since=0) if one.replica == call.replica]
    started = max((time for time in restarts if time < call.time), default=0)
    earlier = [
        watch for watch in watches if watch.replica == call.replica and started < watch.time < call.time
    ]
    return bool(watches) and not earlier
