"""Exits that nobody asked for, and panics, which a controller often recovers from and only logs."""

import re
from collections import Counter

from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import ApiCall, Call, Output, Restart
from pytest_spurconform.oracles.noise import masked
from pytest_spurconform.oracles.symptom import Symptom

# As Go's runtime, apimachinery, controller-runtime, net/http and Rust word it, and its like in Java and Python.
PANIC = re.compile(
    r"^panic: |^fatal error: |Observed a panic|panic: .*\[recovered\]|http: panic serving|^thread .* panicked at"
    r"|java\.lang\.(NullPointer|\w*IndexOutOfBounds)Exception|^(Key|Type|Attribute|Index)Error: ",
    re.MULTILINE,
)
# A line's first word of that sort is its level: one at `info` may well have a field called "error".
_LEVEL = re.compile(r"(?i)\b(?:(info|debug|trace)|error|fatal|exception|warn(?:ing)?)\b|^(?:(I)|[EFW])\d{4} ")
# Go's begin a line, which tells them from the place that a logger puts before each message.
_FRAME = re.compile(
    r"(?m)^[ \t]+([\w./@+!-]+\.go):(\d+)|([\w./@+-]+\.(?:rs|java|kt)):(\d+)|File \"([^\"]+\.py)\", line (\d+)"
)
_LIBRARY = re.compile(
    r"/pkg/mod/|/vendor/|@v\d|(^|/)(runtime|net/http|reflect)/|/lib/python|/\.cargo/|/rustc/"
    r"|^/usr/(local|lib)/go[^/]*/src/"
)
_JDK_FRAME = re.compile(r"at java\.\w+/[^)]+")  # only its class tells it from the build's
_PASSING = re.compile(r"has been modified|already exists")
_COMPLAINTS_OF_A_DEAD_END = 5
_LONGEST_STACK = 6000


def crashes(history: History) -> list[Symptom]:
    """One for each component, and for each place in its code at which it panics."""
    found = {}
    logs = {output.component: log_of(history, output.component) for output in history.of(Output)}
    for component, log in logs.items():
        panics = list(PANIC.finditer(log))
        frames = dict.fromkeys(filter(None, (_frame(log, panic) for panic in panics)))
        for frame in frames or [""] * bool(panics):
            where = f"{component} panics{f' at {frame}' if frame else ''}"
            found[where] = Symptom("panic", where, where)
    exited = {restart.component for restart in history.of(Restart) if restart.is_crash}
    for name in sorted(exited):
        if not PANIC.search(logs.get(name, "")):
            found[name] = Symptom("exit", name, f"{name} exits by itself")
    return list(found.values())


def log_of(history: History, component: str) -> str:
    return "\n".join(output.text for output in history.of(Output) if output.component == component)


def _frame(log: str, panic: re.Match[str]) -> str | None:
    """The innermost one in the build's own code. Python prints that last, and before the error."""
    if panic[0].endswith("Error: "):
        frames = _FRAME.findall(log, max(panic.start() - _LONGEST_STACK, 0), panic.start())[::-1]
    else:
        stack = _JDK_FRAME.sub("", log[panic.start() : panic.end() + _LONGEST_STACK])
        frames = _FRAME.findall(stack.replace("\\n", "\n").replace("\\t", "\t"))  # a log in JSON escapes them
    for frame in frames:
        file, line = filter(None, frame)
        if not _LIBRARY.search(file):
            return f"{file.rpartition('/')[2]}:{line}"
    return None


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


def is_complaint(line: str) -> bool:
    level = _LEVEL.search(line)
    return bool(level and not any(level.groups()))


def repeated_complaints(history: History) -> set[str]:
    """As from a pass that fails and is tried again. A conflict, or a race with its own cache, mends itself."""
    lines = [line for output in history.of(Output) for line in output.text.splitlines() if is_complaint(line)]
    counts = Counter(masked(line) for line in lines if not _PASSING.search(line))
    return {line for line, count in counts.items() if count >= _COMPLAINTS_OF_A_DEAD_END}
