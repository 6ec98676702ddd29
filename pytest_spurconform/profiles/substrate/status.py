"""One worker at one moment, as its probe, its Pod and the control plane show it."""

from dataclasses import dataclass

from pytest_spurconform.profiles.substrate.adapter import WorkerRecord


@dataclass(frozen=True)
class WorkerStatus:
    worker: str
    readyz: int | None
    is_pod_ready: bool
    record: WorkerRecord
    crashes: int

    @property
    def is_registered(self) -> bool:
        return self.readyz is not None and self.record.epoch > 0 and self.record.has_capacity

    @property
    def is_unready(self) -> bool:
        """A real 503 from a process that keeps running, and that has reported nothing."""
        return self.readyz == 503 and not (self.is_pod_ready or self.record.classes or self.crashes)

    @property
    def is_ready(self) -> bool:
        """All that is up to the worker. The record's state is up to the controller."""
        return self.readyz == 200 and self.is_pod_ready and self.is_registered and bool(self.record.classes)

    @property
    def is_usable(self) -> bool:
        return self.is_ready and self.record.state == "ACTIVE"

    def __str__(self) -> str:
        return (
            f"{self.worker}: /readyz answers {self.readyz or 'nothing'}, "
            f"its Pod is {'Ready' if self.is_pod_ready else 'not Ready'}, and its record is {self.record}"
        )
