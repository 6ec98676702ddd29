"""Runs that share one build for a while. Each gets its own part of what happens."""

import contextlib
import math
import re
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

from pytest_spurconform._base import names
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.engine import faults, locks
from pytest_spurconform.engine.blame import Blame
from pytest_spurconform.engine.gate import Gate
from pytest_spurconform.engine.logs import Logs
from pytest_spurconform.engine.recording import Job
from pytest_spurconform.engine.run import Run
from pytest_spurconform.engine.stage import Stage
from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import ApiCall, Observed, Output, Record, Restart, Span, WatchEvent
from pytest_spurconform.oracles import crashes, leaders, rest
from pytest_spurconform.testing.trial import Trial

_SCOPE = re.compile(names.FRESH_PART)
_SECONDS_A_LOOK = 0.2
_SECONDS_BETWEEN_SUMS = 0.05
_EARLIER_CALLS_OF_A_SORT = 3
_MOST_LOOKS_AT_THE_END = 3
_REACTION_SECONDS = (0.5, 0.1, 2)  # for a turn: until the build begins, without a call, and at the most


class Batch:
    """Make it before anything of a scenario, and use it in a `with`. With `twin`, that job runs beside the others."""

    def __init__(self, stage: Stage, trial: Trial, jobs: Sequence[Job], twin: Job | None = None) -> None:
        self.stage = stage
        self.trial = trial
        self.strays: list[Observed] = []
        """What was made, and belongs to no one copy."""
        self.trouble: HarnessError | None = None
        self.crashes: list[float] = []
        self.runs = [Run(job, self) for job in jobs]
        self.twin = Run(twin, self, is_twin=True) if twin else None
        self.everyone = [*self.runs, *filter(None, [self.twin])]
        self.is_alone = len(self.everyone) == 1
        self.shares_a_fault = any(job.plan and faults.KINDS[job.plan.fault].sharing for job in jobs)
        self.gate = Gate(len(self.everyone))
        self.looking: contextlib.AbstractContextManager[bool] = threading.RLock()
        self._takes_turns = stage.takes_turns and not self.is_alone and not any(job.plan for job in jobs)
        self._by_scope = {run.recording.scope: run for run in self.everyone}
        self._by_uid: dict[str, Run] = {}
        self._processes = History().since(trial.history.start)
        self._stirred = (0.0, 0.0)  # when it was worked out, and the time
        self._thread = threading.local()
        self._turn = threading.Lock()
        self._blame = Blame()
        self._exits: list[Restart] = []
        self._began = time.monotonic()
        self._logs = Logs(trial.deployment, trial.history.start if self.is_alone else self._began)
        self._is_over = threading.Event()
        self._held = contextlib.ExitStack()

    def __enter__(self) -> "Batch":
        history = self.trial.deployment.context.history
        for record in _earlier(history, self.trial.history.start, self.stage.retired):
            self._route(record)
        self._held.enter_context(history.heard_by(self._route))
        for record in self.trial.history.of(Record):
            self._route(record)
        self._held.enter_context(self.stage.observer.passing_to(self._route))
        watcher = threading.Thread(target=self._look_on, daemon=True)
        self._held.callback(watcher.join)
        self._held.callback(self._is_over.set)
        watcher.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._held.close()
        self.trial.deployment.context.waiter.current_step = None
        self.stage.retired |= self._by_scope.keys()

    def conclude(self) -> None:
        """Ends the recordings, once each holds all that has happened."""
        try:
            self._catch_up_at_rest()
            self._is_over.set()
            self._learn_from_the_twin()
            self._read_logs()
            self.trial.require_sound(has_failed=False)
        except HarnessError as error:
            self.trouble = self.trouble or error
        self._held.close()
        stall = self.trial.long_stall() if self.is_alone else None
        for run in self.everyone:
            recording = run.recording
            recording.ended = time.monotonic()
            recording.had_twin = bool(self.twin and self.twin.matched_at)
            recording.is_spoiled |= bool(stall) or self.trial.has_hole()
            recording.error = recording.error or (str(self.trouble) if self.trouble else None)

    def _catch_up_at_rest(self) -> None:
        """Work that a clock sets off must have reached every copy, or none: the twin is what excuses it."""
        for _ in range(_MOST_LOOKS_AT_THE_END):
            if not (self.is_alone or self._is_at_rest):
                self.runs[0].let_react()
            was_at_rest = self._is_at_rest
            self.trial.deployment.flush()
            self.stage.observer.catch_up()
            if self.is_alone or self._is_at_rest or not was_at_rest:
                return

    @property
    def _is_at_rest(self) -> bool:
        return time.monotonic() - max(self.changed_at, self.stirred_at) >= self.stage.still

    def add_scope(self, run: Run) -> str:
        scope = names.fresh("")
        self._by_scope[scope] = run
        return scope

    def belong_to(self, run: Run) -> None:
        """What this thread notes from now on is that run's."""
        self._thread.run = run

    @property
    def is_in_doubt(self) -> bool:
        """Its twin did not end as the baselines do, so what is wrong in the others may be the neighbours' doing."""
        return bool(self.twin and self.twin.is_over and not self.twin.matched_at)

    @property
    def stirred_at(self) -> float:
        """When a process last took a step towards working, or now if it has yet to."""
        now = time.monotonic()
        if now - self._stirred[0] >= _SECONDS_BETWEEN_SUMS:
            self._stirred = (math.inf, self._stirred[1])  # the other runs need not work it out too
            components = self.trial.deployment.components.values()
            replicas = [replica.name for component in components for replica in component.replicas]
            is_starting = leaders.awaits_a_lease(self._processes) or rest.owes_a_watch(
                self._processes, replicas
            )
            stirred_at = now if is_starting else max(rest.start_up_steps(self._processes), default=0)
            self._stirred = (time.monotonic(), stirred_at)
        return self._stirred[1]

    @property
    def changed_at(self) -> float:
        return max(run.changed_at for run in self.everyone)

    @property
    def advanced_at(self) -> float:
        return max(run.advanced_at for run in self.everyone)

    @property
    def busy_at(self) -> float:
        """With one worker, a build that is still at another copy has yet to come to this one."""
        return (
            self.changed_at
            if self.is_alone
            else max(self.changed_at, *(run.called_at for run in self.everyone))
        )

    @contextlib.contextmanager
    def turn(self, run: Run) -> Iterator[None]:
        """For a change to a run's samples. Where turns are taken, a crash can be put down to one of them."""
        if not self._takes_turns:
            yield
            return
        with self._turn:
            self._await_a_working_build()
            self._blame.begin_turn(run)
            began = time.monotonic()
            yield
            first, pause, longest = _REACTION_SECONDS
            while time.monotonic() < min(
                max(run.called_at + pause, began + first * (run.called_at < began)), began + longest
            ):
                time.sleep(pause / 4)
            self._await_a_working_build()

    def _await_a_working_build(self) -> None:
        deployment = self.trial.deployment

        def is_working() -> bool:
            replicas = [one for component in deployment.components.values() for one in component.replicas]
            has_started = time.monotonic() - self.stirred_at >= self.stage.still
            return all(replica.is_ready for replica in replicas) and has_started and not self._exits

        deadline = time.monotonic() + deployment.timings["startup"].seconds
        while not (is_working() or self.trouble or time.monotonic() > deadline):
            time.sleep(_SECONDS_BETWEEN_SUMS)

    def _route(self, record: Record) -> None:
        if isinstance(record, Span) or (isinstance(record, Observed) and self._is_over.is_set()):
            return
        scope = self._scope_of(record)
        if isinstance(record, ApiCall):
            self.stage.observer.follow(record)
        if scope in self.stage.retired:
            return
        owner = self._by_scope.get(scope) or self._owner_of(record)
        if not scope and (isinstance(record, Restart) or _is_about_the_process(record)):
            self._processes.append(record)
        if isinstance(record, Restart) and record.is_crash and record.time >= self._began:
            self.crashes.append(record.time)
            if not (self.is_alone or self.shares_a_fault):
                self._exits.append(record)
                return
        if owner and isinstance(record, Observed):
            self._by_uid[record.uid] = owner
        if owner or self.is_alone or not isinstance(record, Observed | WatchEvent):
            for run in [owner] if owner else self.everyone:
                run.notice(record, is_own=bool(owner))
        elif isinstance(record, Observed) and record.kind not in ("Event", "Node"):
            self.strays.append(record)

    def _scope_of(self, record: Record) -> str:
        if isinstance(record, Observed):
            return self._scope_in(f"{record.object['metadata'].get('namespace')} {record.name}")
        if isinstance(record, ApiCall | WatchEvent):
            return self._scope_in(f"{record.namespace} {record.name}")
        return ""

    def _scope_in(self, text: str) -> str:
        return next(
            (one for one in _SCOPE.findall(text) if one in self._by_scope or one in self.stage.retired), ""
        )

    def _owner_of(self, record: Record) -> Run | None:
        if not isinstance(record, Observed):
            return None if isinstance(record, Restart) else getattr(self._thread, "run", None)
        owners = record.object["metadata"].get("ownerReferences") or []
        about = record.object.get("involvedObject", {}).get("uid")
        uids = [record.uid, about, *(owner["uid"] for owner in owners)]
        return next((self._by_uid[uid] for uid in uids if uid in self._by_uid), None)

    def _look_on(self) -> None:
        while not self._is_over.wait(_SECONDS_A_LOOK):
            try:
                self.trial.deployment.monitor.check()
                if not self.is_alone:
                    self._read_logs()
                    self._learn_from_the_twin()
            except HarnessError as error:
                self.trouble = error
                return

    def _read_logs(self) -> None:
        exits = list(self._exits)
        unowned: list[Record] = []
        for component, scope, text in self._logs.news(self._scope_in):
            output = Output(time=time.monotonic(), component=component, text=text)
            if scope in self._by_scope:
                self._by_scope[scope].notice(output, is_own=True)
            elif not scope:
                unowned.append(output)
        has_panicked = any(isinstance(one, Output) and crashes.PANIC.search(one.text) for one in unowned)
        if self.is_alone or (self.shares_a_fault and has_panicked):
            self._tell(self.everyone, unowned)
        elif exits or has_panicked:
            self._account_for([*unowned, *exits])
            del self._exits[: len(exits)]

    def _account_for(self, records: list[Record]) -> None:
        suspect = self._blame.suspect_of(records)
        if not suspect:
            self.stage.takes_turns = True
            for run in self.everyone:
                run.recording.is_spoiled = True
            self.trouble = HarnessError("the build crashed while it served many copies of the samples")
            return
        self._tell([suspect], records)
        if any(isinstance(record, Restart) for record in records):
            for component in self.trial.deployment.components.values():
                locks.release(component)

    def _tell(self, runs: list[Run], records: list[Record]) -> None:
        for run in runs:
            for record in records:
                run.notice(record, is_own=False)

    def _learn_from_the_twin(self) -> None:
        """What changes in it once it has ended, and with no new start of the build, changes by itself."""
        twin = self.twin
        if not (twin and twin.matched_at and twin.changed_at > twin.matched_at):
            return
        starts = rest.start_up_steps(self._processes)
        matched_at = twin.matched_at

        def is_by_itself(when: float) -> bool:
            return when > matched_at and not any(0 <= when - start <= self.stage.quiet for start in starts)

        expected = self.stage.expected
        found = rest.changing_fields(twin.recording.history, is_by_itself, expected.not_compared)
        expected.background = [*expected.background, *sorted(found)]


def _is_about_the_process(record: Record) -> bool:
    if not isinstance(record, ApiCall):
        return False
    may_be_a_lock = (
        record.resource == "leases" or record.facts.get("is_lock") or record.resource == "configmaps"
    )
    return record.verb in ("list", "watch") or bool(may_be_a_lock)


def _earlier(history: History, start: float, retired: set[str]) -> list[Record]:
    """What some checks look back for: how each process began, and what it was refused."""
    sorts = defaultdict(list)
    for call in history.of(ApiCall, since=0):
        is_telling = _is_about_the_process(call) or call.code == 403
        if (
            call.time < start
            and is_telling
            and retired.isdisjoint(_SCOPE.findall(call.namespace + " " + call.name))
        ):
            sort = (
                call.replica,
                call.verb,
                call.resource,
                call.namespace,
                call.code,
                call.facts.get("allows_stale"),
            )
            sorts[*sort, call.name if leaders.takes_a_lock(call) else ""].append(call)
    restarts = [restart for restart in history.of(Restart, since=0) if restart.time < start]
    return [*restarts, *(call for calls in sorts.values() for call in calls[-_EARLIER_CALLS_OF_A_SORT:])]
