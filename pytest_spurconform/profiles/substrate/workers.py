"""Workers, as their probe, their Pod and the control plane show them."""

from collections.abc import Callable
from dataclasses import dataclass

from pytest_spurconform._base import names
from pytest_spurconform._base.errors import HarnessError, Nonconformance
from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.deploy.replica import Replica
from pytest_spurconform.kube.client import is_true
from pytest_spurconform.profiles.substrate import files
from pytest_spurconform.profiles.substrate.adapter import FILE, Outage, SubstrateAdapter, WorkerRecord
from pytest_spurconform.testing.judge import Describe
from pytest_spurconform.testing.trial import Trial

_NO_RECORD = WorkerRecord("absent", 0, False, {})


@dataclass(frozen=True)
class Sighting:
    worker: str
    readyz: int | None
    is_pod_ready: bool
    record: WorkerRecord
    crashes: int

    @property
    def is_registered(self) -> bool:
        return self.readyz is not None and self.record.epoch > 0 and self.record.has_capacity

    @property
    def is_usable(self) -> bool:
        is_offered = self.readyz == 200 and self.is_pod_ready and self.record.state == "ACTIVE"
        return is_offered and self.is_registered and bool(self.record.classes)

    def __str__(self) -> str:
        return (
            f"{self.worker}: /readyz answers {self.readyz or 'nothing'}, "
            f"its Pod is {'Ready' if self.is_pod_ready else 'not Ready'}, and its record is {self.record}"
        )


class Substrate:
    def __init__(self, trial: Trial, adapter: SubstrateAdapter) -> None:
        self.adapter = adapter
        self.judge = trial.judge
        self.timings = trial.judge.timings
        self.pool = trial.deployment["worker"]
        self._trial = trial
        self._deployment = trial.deployment
        self._class = trial.deployment.settings["sandboxClass"]
        self.bad_files = files.bad(self._class)
        trial.at_end(adapter.close)
        trial.at_end(self.pool.remove)
        self.pods = trial.objects.watch("v1", "Pod", self.pool.namespace)

    @property
    def two_probes(self) -> Deadline:
        """Long enough for a worker that answers 200 to be marked Ready."""
        containers = self.pool.manifest["spec"]["template"]["spec"]["containers"]
        probe = next(one for one in containers if one["name"] == self.pool.container).get(
            "readinessProbe", {}
        )
        periods: Deadline = Deadline(probe.get("periodSeconds", 10), "readiness probe") * (
            probe.get("successThreshold", 1) + 1
        )
        return periods + self.timings["notice"]

    @property
    def _next_call(self) -> Deadline:
        return self.timings["notice"] + self.timings["retry"] + self.timings["reaction"]

    def look(self, worker: Replica) -> Sighting:
        # In this order, a 200 that comes with no class cannot be put down to a race.
        readyz, is_pod_ready = self.adapter.readyz(worker), is_true(worker.pod, "Ready")
        return Sighting(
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
        self.pool.wait(
            f"{count} running worker{'s' * (count > 1)}",
            lambda: (
                [
                    worker.is_running and self.adapter.readyz(worker) is not None
                    for worker in self.pool.replicas
                ]
                == [True] * count
            ),
        )
        return self.pool.replicas

    def worker_without_file(self) -> Replica:
        """A new worker that has registered its capacity, so that only its runtimes can hold it back."""
        [worker] = self.start_workers(1)
        self.note_withheld_file(self.wait_until_registered(worker))
        return worker

    def usable_workers(self, count: int) -> list[Replica]:
        workers = self.start_workers(count)
        for worker in workers:
            self.give_runtimes(worker)
        self.judge.wait_for(
            "every worker to be usable",
            lambda: all(self.look(worker).is_usable for worker in workers),
            self._next_call + self.two_probes,
            lambda: "; ".join(str(self.look(worker)) for worker in workers),
        )
        return workers

    def note_withheld_file(self, seen: Sighting) -> None:
        self.judge.fault(
            f"{seen.worker} gets no {FILE}", f"it registered its capacity at epoch {seen.record.epoch}"
        )

    def wait_until_registered(self, worker: Replica, *, above: int = 0) -> Sighting:
        what = f"{worker} to register its capacity at an epoch above {above}"
        return self.judge.wait_for(
            what, self._registered(worker, above), self._next_call, lambda: self.look(worker)
        )

    def expect_registered(self, worker: Replica, *, above: int = 0) -> Sighting:
        what = f"{worker} registers its capacity at an epoch above {above}"
        return self.judge.expect(
            what, self._registered(worker, above), self._next_call, lambda: self.look(worker)
        )

    def give_runtimes(self, worker: Replica, bundle: str = "first") -> None:
        self.adapter.write_runtimes(worker, files.good(self._class, files.version(bundle)))
        self.judge.note("test", "step", f"{worker} gets a good {FILE}")

    def remove_file(self, worker: Replica) -> None:
        self.adapter.write_runtimes(worker, None)
        self.judge.fault(f"the {FILE} of {worker} is removed", "the removal was confirmed")

    def give_bad_file(self, worker: Replica, flaw: str) -> int:
        """Returns how many of the worker's complaints were about earlier files."""
        if (content := self.bad_files[flaw]) is None:
            return 0  # a new worker has none, and has had reason to complain from its start
        earlier = len(self.adapter.complaints(worker))
        self.adapter.write_runtimes(worker, content)
        self.judge.fault(f"the {FILE} of {worker} {flaw}", f"{content!r} was written")
        return earlier

    def expect_complaint(self, worker: Replica, flaw: str, earlier: int) -> None:
        self._expect_while_unready(
            worker,
            f"logs a line about {FILE}, which {flaw}",
            lambda: len(self.adapter.complaints(worker)) > earlier,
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

    def expect_retry(self, worker: Replica, outage: Outage) -> None:
        self._expect_while_unready(
            worker,
            "tries its report again",
            lambda: outage.fired > 1,
            self._next_call,
            lambda: f"{outage.fired} attempt",
        )

    def expect_stays_unready(self, worker: Replica, why: str, within: Deadline | None = None) -> None:
        """A real 503 from a process that keeps running, a Pod that was never Ready, and an UNAVAILABLE record."""

        def violation() -> object:
            was_ready = any(is_true(pod, "Ready") for pod in self.pods.versions(worker.name))
            return self._unless_unready(worker) or (was_ready and f"the Pod {worker} has been Ready")

        what = f"{worker} answers 503, and is neither Ready nor ACTIVE, while {why}"
        self.judge.expect_never(what, violation, within or self.timings["notice"])

    def expect_answers(self, worker: Replica, status: int, why: str, *, bundle: str | None) -> None:
        """/readyz keeps that status, and the record keeps the runtime of that bundle, or none."""
        classes = self._classes(bundle) if bundle else {}

        def violation() -> Sighting | None:
            seen = self.look(worker)
            return None if (seen.readyz, seen.record.classes, seen.crashes) == (status, classes, 0) else seen

        what = f"{worker} answers {status} and has {'its last class' if bundle else 'no classes'} on record {why}"
        self.judge.expect_never(what, violation, self.timings["notice"] * 2)

    def expect_usable(self, worker: Replica, epoch: int) -> None:
        """Its class is recorded, and only then does it answer 200, with no new epoch and no restart."""

        def settled() -> Sighting | None:
            seen = self.look(worker)
            is_early = seen.readyz == 200 and not seen.record.classes
            return seen if seen.is_usable or is_early or seen.crashes else None

        what = f"{worker} has its class recorded, and then is Ready and ACTIVE, still at epoch {epoch}"
        seen = self.judge.expect(what, settled, self._next_call + self.two_probes, lambda: self.look(worker))
        found = (seen.is_usable, seen.record.epoch, seen.record.classes, seen.crashes)
        self.judge.expect_that(what, found == (True, epoch, self._classes("first"), 0), seen)

    def expect_offered(self, worker: Replica, bundle: str) -> None:
        """In the end, at whichever epoch, it is usable and that bundle is on record."""
        self.judge.expect(
            f"{worker} is usable with its {bundle} runtime on record",
            lambda: (seen := self.look(worker)).is_usable and seen.record.classes == self._classes(bundle),
            self._next_call + self.two_probes,
            lambda: self.look(worker),
        )

    def expect_workload(self, worker: Replica, code: str) -> None:
        """A workload sent straight to the worker gets that answer, and starts only if it is OK."""
        name = names.fresh("workload")
        if (answer := self.adapter.run_workload(worker, name)) == "INVALID_ARGUMENT":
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

    def _registered(self, worker: Replica, above: int) -> Callable[[], Sighting | None]:
        def probe() -> Sighting | None:
            seen = self.look(worker)
            return seen if seen.is_registered and seen.record.epoch > above else None

        return probe

    def _expect_while_unready(
        self, worker: Replica, does: str, probe: Callable[[], bool], within: Deadline, observed: Describe
    ) -> None:
        what = f"{worker} stays unready and {does}"
        found = self.judge.expect(what, lambda: self._unless_unready(worker) or probe(), within, observed)
        if isinstance(found, Sighting):
            raise Nonconformance(what, str(found))

    def _unless_unready(self, worker: Replica) -> Sighting | None:
        seen = self.look(worker)
        found = (seen.readyz, seen.is_pod_ready, seen.record.state, seen.record.classes, seen.crashes)
        return None if found == (503, False, "UNAVAILABLE", {}, 0) else seen
