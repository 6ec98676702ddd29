"""Workers, as their probe, their Pod and the control plane show them."""

import contextlib
import re
from collections.abc import Callable

from pytest_spurconform._base import names
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.deploy.replica import Replica
from pytest_spurconform.kube.client import is_true
from pytest_spurconform.profiles.substrate import files
from pytest_spurconform.profiles.substrate.adapter import FILE, Outage, SubstrateAdapter, WorkerRecord
from pytest_spurconform.profiles.substrate.status import WorkerStatus
from pytest_spurconform.testing.trial import Trial

_NO_RECORD = WorkerRecord("absent", 0, False, {})


def _wording(line: str) -> str:
    """A log line without its time and its counts."""
    return re.sub(r"\d+", "", line)


class Substrate:
    def __init__(self, trial: Trial, adapter: SubstrateAdapter) -> None:
        self.adapter = adapter
        self.judge = trial.judge
        self.timings = trial.judge.timings
        self.pool = trial.deployment["worker"]
        self._trial = trial
        self._deployment = trial.deployment
        self._class = trial.deployment.settings["sandboxClass"]
        features = trial.deployment.features
        self.bad_files = files.bad(self._class, with_unknown_field="refuses-unknown-fields" in features)
        self.logs_bad_files = "logs-bad-files" in features
        self._complaints_before_file: dict[Replica, list[int]] = {}  # how many there were at each bad file
        self.pods = trial.objects.watch("v1", "Pod", self.pool.namespace)
        trial.at_end(self.close)

    def close(self) -> None:
        with contextlib.closing(self.adapter):
            self.pool.remove()

    @property
    def two_probes(self) -> Deadline:
        """Long enough for a worker that answers 200 to be marked Ready."""
        containers = self.pool.manifest["spec"]["template"]["spec"]["containers"]
        container = next(one for one in containers if one["name"] == self.pool.container)
        probe = container.get("readinessProbe", {})
        period = Deadline(probe.get("periodSeconds", 10), "readiness probe")
        successes: int = probe.get("successThreshold", 1)
        return period * (successes + 1) + self.timings["notice"]

    @property
    def _next_call(self) -> Deadline:
        return self.timings["notice"] + self.timings["retry"] + self.timings["reaction"]

    def look(self, worker: Replica) -> WorkerStatus:
        # In this order, a 200 that comes with no class cannot be put down to a race.
        readyz = self.adapter.readyz(worker)
        is_pod_ready = is_true(worker.pod, "Ready")
        return WorkerStatus(
            worker.name, readyz, is_pod_ready, self.adapter.record(worker) or _NO_RECORD, worker.crashes
        )

    def start_workers(self, count: int) -> list[Replica]:
        """Replaces the pool with new pods, which have no file."""
        others = [one for one in self._deployment.components.values() if one is not self.pool]
        self.pool.remove()
        for component in others:
            component.start(wait=False)
        self.pool.start(count, wait=False)
        for component in others:
            component.wait_until_ready()

        def are_running() -> bool:
            workers = self.pool.replicas
            answering = [one for one in workers if one.is_running and self.adapter.readyz(one) is not None]
            return len(answering) == len(workers) == count

        self.pool.wait(f"{count} running worker{'s' * (count > 1)}", are_running)
        return self.pool.replicas

    def worker_without_file(self) -> Replica:
        """A new worker that has registered its capacity, so that only its runtimes can hold it back."""
        [worker] = self.start_workers(1)
        self.note_withheld_file(self.wait_until_registered(worker))
        return worker

    def worker_that_cannot_register(self) -> tuple[Replica, Outage]:
        """A new worker with a good file, so that only its capacity can hold it back."""
        self.pool.remove()  # or the calls of an earlier worker could pass for its own
        outage = self.adapter.fail_registrations()
        self._trial.at_end(outage.lift)
        [worker] = self.start_workers(1)
        self.give_runtimes(worker)
        with self.judge.prerequisite("SUB-4"):
            self.judge.wait_for(f"{worker} to try to register", lambda: outage.fired, self._next_call)
        self.judge.fault(
            f"the registrations of {worker} fail with UNAVAILABLE", lambda: f"{outage.fired} failed"
        )
        return worker, outage

    def usable_workers(self, count: int) -> list[Replica]:
        workers = self.start_workers(count)
        for worker in workers:
            self.give_runtimes(worker)
        with self.judge.prerequisite("SUB-4"):
            self.judge.wait_for(
                "every worker to be usable",
                lambda: all(self.look(worker).is_usable for worker in workers),
                self._next_call + self.two_probes,
                lambda: "; ".join(str(self.look(worker)) for worker in workers),
            )
        return workers

    def note_withheld_file(self, seen: WorkerStatus) -> None:
        self.judge.fault(
            f"{seen.worker} gets no {FILE}", f"it registered its capacity at epoch {seen.record.epoch}"
        )

    def wait_until_registered(self, worker: Replica, *, above: int = 0) -> WorkerStatus:
        what = f"{worker} to register its capacity at an epoch above {above}"
        with self.judge.prerequisite("SUB-7" if above else "SUB-4"):
            return self.judge.wait_for(
                what, self._registered(worker, above), self._next_call, lambda: self.look(worker)
            )

    def expect_registered(self, worker: Replica, *, above: int = 0) -> WorkerStatus:
        what = f"{worker} registers its capacity at an epoch above {above}"
        return self.judge.expect(
            what, self._registered(worker, above), self._next_call, lambda: self.look(worker)
        )

    def give_runtimes(self, worker: Replica, bundle: str = "first") -> None:
        self.adapter.write_runtimes(worker, files.good(self._class, files.version(bundle)))
        self.judge.note("test", "step", f"{worker} gets a good {FILE}")

    def leave_foreign_file(self, worker: Replica) -> None:
        self.adapter.write_foreign_runtimes(worker, files.good(self._class, files.version("foreign")))
        self.judge.fault(f"another worker's {FILE} lies on the volume of {worker}", "the write was confirmed")

    def remove_file(self, worker: Replica) -> None:
        self.adapter.write_runtimes(worker, None)
        self.judge.fault(f"the {FILE} of {worker} is removed", "the removal was confirmed")

    def give_bad_file(self, worker: Replica, flaw: str) -> int:
        """Returns how many of the worker's complaints were about earlier files."""
        content = files.bad(self._class)[flaw]
        earlier = len(self.adapter.complaints(worker))
        self._complaints_before_file.setdefault(worker, []).append(earlier)
        self.adapter.write_runtimes(worker, content)
        proof = "the removal was confirmed" if content is None else f"{content!r} was written"
        self.judge.fault(f"the {FILE} of {worker} {flaw}", proof)
        return earlier

    def expect_complaint(self, worker: Replica, flaw: str, earlier: int) -> None:
        """A line that it also wrote about the file before says nothing of this one."""
        counts = [0, 0, *self._complaints_before_file.get(worker, [])]
        old = set(map(_wording, self.adapter.complaints(worker)[counts[-2] : earlier]))
        self._expect_while_unready(
            worker,
            f"logs a line about {FILE}, which {flaw}",
            lambda: any(_wording(line) not in old for line in self.adapter.complaints(worker)[earlier:]),
            self.timings["notice"] + self.timings["reaction"],
            lambda: "no new line of its log speaks of the file",
        )

    def fail_reports(self, worker: Replica, bundle: str = "first") -> Outage:
        """Gives the worker a good file, and fails every report of it until the outage is lifted."""
        outage = self.adapter.fail_reports(worker)
        self._trial.at_end(outage.lift)
        self.give_runtimes(worker, bundle)
        # A worker that never reports is at fault itself, and must not leave a fault that never fired.
        self.judge.expect(
            f"{worker} tries to report its runtimes",
            lambda: outage.fired,
            self._next_call,
            lambda: f"no attempt; {self.look(worker)}",
        )
        self.judge.fault(f"the reports of {worker} fail with UNAVAILABLE", lambda: f"{outage.fired} failed")
        return outage

    def expect_retry(self, worker: Replica, outage: Outage, call: str = "report") -> None:
        self._expect_while_unready(
            worker,
            f"tries its {call} again",
            lambda: outage.fired > 1,
            self._next_call,
            lambda: f"{outage.fired} attempt",
        )

    def expect_stays_unready(
        self, worker: Replica, why: str, within: Deadline | None = None, *, and_inactive: bool = False
    ) -> None:
        """It answers 503 and its Pod was never Ready. `and_inactive` judges the controller's record too."""

        def violation() -> object:
            seen = self.look(worker)
            if not seen.is_unready or (and_inactive and seen.record.state == "ACTIVE"):
                return seen
            was_ready = any(is_true(pod, "Ready") for pod in self.pods.versions(worker.name))
            return was_ready and f"the Pod {worker} has been Ready"

        never = "neither Ready nor ACTIVE" if and_inactive else "not Ready"
        what = f"{worker} answers 503, and is {never}, while {why}"
        self.judge.expect_never(what, violation, within or self.timings["notice"])

    def expect_answers(self, worker: Replica, status: int, why: str, *, bundle: str | None) -> None:
        """/readyz keeps that status, and the record keeps the runtime of that bundle, or none."""
        classes = self._classes(bundle) if bundle else {}

        def violation() -> WorkerStatus | None:
            seen = self.look(worker)
            return None if (seen.readyz, seen.record.classes, seen.crashes) == (status, classes, 0) else seen

        what = f"{worker} answers {status} and has {'its last class' if bundle else 'no classes'} on record {why}"
        self.judge.expect_never(what, violation, self.timings["notice"] * 2)

    def expect_ready(self, worker: Replica, epoch: int) -> None:
        """Its class is recorded, and only then does it answer 200, with no new epoch and no restart."""
        self._expect_recovery(worker, epoch, "Ready", lambda seen: seen.is_ready)

    def expect_usable(self, worker: Replica, epoch: int) -> None:
        """As `expect_ready`, and the controller calls it ACTIVE."""
        self._expect_recovery(worker, epoch, "Ready and ACTIVE", lambda seen: seen.is_usable)

    def expect_offered(self, worker: Replica, bundle: str) -> None:
        """In the end, at whichever epoch, it is usable and that bundle is on record."""

        def is_offered() -> bool:
            seen = self.look(worker)
            return seen.is_usable and seen.record.classes == self._classes(bundle)

        what = f"{worker} is usable with its {bundle} runtime on record"
        self.judge.expect(what, is_offered, self._next_call + self.two_probes, lambda: self.look(worker))

    def expect_workload(self, worker: Replica, code: str) -> None:
        """A workload sent straight to the worker gets that answer, and starts only if it is OK."""
        name = names.fresh("workload")
        answer = self.adapter.run_workload(worker, name)
        if answer == "INVALID_ARGUMENT":
            raise HarnessError(f"{worker} finds the workload invalid; mend the adapter's run_workload()")
        has_started = name in self.adapter.workloads(worker)
        self.judge.expect_that(
            f"a valid workload is answered {code}, and {'starts' if code == 'OK' else 'does not start'}",
            (answer, has_started) == (code, code == "OK"),
            f"it was answered {answer}, and {'started' if has_started else 'did not start'}; {self.look(worker)}",
        )

    def report_as(self, worker: Replica, epoch: int) -> str:
        """Reports a runtime in the worker's name, as a process of that epoch would."""
        code = self.adapter.report(worker, epoch, files.version("stale"))
        self.judge.fault(f"a report for {worker} arrives from epoch {epoch}", f"it was answered {code}")
        return code

    def _classes(self, bundle: str) -> dict[str, dict[str, str]]:
        return {self._class: files.version(bundle)}

    def _registered(self, worker: Replica, above: int) -> Callable[[], WorkerStatus | None]:
        def probe() -> WorkerStatus | None:
            seen = self.look(worker)
            return seen if seen.is_registered and seen.record.epoch > above else None

        return probe

    def _expect_recovery(
        self, worker: Replica, epoch: int, state: str, has_recovered: Callable[[WorkerStatus], bool]
    ) -> None:
        def settled() -> WorkerStatus | None:
            seen = self.look(worker)
            is_early = seen.readyz == 200 and not seen.record.classes
            return seen if has_recovered(seen) or is_early or seen.crashes else None

        what = f"{worker} has its class recorded, and then is {state}, still at epoch {epoch}"
        seen = self.judge.expect(what, settled, self._next_call + self.two_probes, lambda: self.look(worker))
        is_same_process = seen.record.epoch == epoch and not seen.crashes
        has_its_class = seen.record.classes == self._classes("first")
        self.judge.expect_that(what, has_recovered(seen) and is_same_process and has_its_class, seen)

    def _expect_while_unready(
        self,
        worker: Replica,
        does: str,
        probe: Callable[[], bool],
        within: Deadline,
        observed: Callable[[], str],
    ) -> None:
        lapses: list[WorkerStatus] = []

        def has_lapsed() -> bool:
            seen = self.look(worker)
            if not seen.is_unready:
                lapses.append(seen)
            return bool(lapses)

        self.judge.expect(
            f"{worker} stays unready and {does}",
            probe,
            within,
            lambda: lapses[0] if lapses else observed(),
            give_up=has_lapsed,
        )
