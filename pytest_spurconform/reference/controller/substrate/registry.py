"""The WorkerService and Control services. A record's state follows its Pod; the rest is what the worker said."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from google.protobuf.json_format import MessageToDict

from pytest_spurconform.reference.common.informer import Informer
from pytest_spurconform.reference.common.kube import PODS, Json, Kube
from pytest_spurconform.reference.common.objects import is_true
from pytest_spurconform.reference.common.rpc import Refusal

_CLASSES = ("gvisor", "microvm")
_MOST_ENTRIES = 32


@dataclass(frozen=True)
class Registration:
    issued_epoch: int = 0
    registered_epoch: int = 0
    ips: list[str] = field(default_factory=list)
    capacity: dict[str, int] | None = None
    sandbox_classes: list[Json] = field(default_factory=list)


def state_of(pod: Json) -> str:
    if "deletionTimestamp" in pod["metadata"]:
        return "WORKER_STATE_DRAINING"
    return "WORKER_STATE_ACTIVE" if is_true(pod, "Ready") else "WORKER_STATE_UNAVAILABLE"


def next_epoch(known: Registration) -> int:
    return known.issued_epoch + 1


def classes_after_registration(known: Registration) -> list[Json]:
    """None: they were an earlier process's, and this one has yet to say what it can run."""
    return []


def may_report(known: Registration, epoch: int) -> bool:
    return epoch == known.registered_epoch


def _is_well_formed(entry: Any) -> bool:
    runtimes = [entry.default_runtime, *entry.restorable_runtimes]
    return (
        entry.sandbox_class in _CLASSES
        and len(entry.restorable_runtimes) <= _MOST_ENTRIES
        and all(1 <= len(runtime.version) <= _MOST_ENTRIES for runtime in runtimes)
    )


class Registry:
    def __init__(self, kube: Kube, selector: str, file: Path) -> None:
        self.pods = Informer(kube, PODS, lambda pod: None, namespace=kube.namespace, labels=selector)
        self._file = file
        saved = json.loads(file.read_text()) if file.exists() else {}
        self._registrations = {uid: Registration(**fields) for uid, fields in saved.items()}

    async def acquire_worker_epoch(self, request: Any) -> Json:
        known = self._registration(request.worker)
        epoch = next_epoch(known)
        self._save(request.worker, replace(known, issued_epoch=epoch))
        return {"epoch": epoch}

    async def register_worker(self, request: Any) -> None:
        if request.epoch < 1 or len(request.ips) not in (1, 2) or not request.HasField("capacity"):
            raise Refusal("INVALID_ARGUMENT", "a registration needs an epoch, one or two IPs and a capacity")
        known = self._registration(request.worker)
        capacity = {part.name: amount for part, amount in request.capacity.ListFields()}
        wanted = replace(known, registered_epoch=request.epoch, ips=list(request.ips), capacity=capacity)
        if wanted == known:
            return
        if not known.registered_epoch < request.epoch <= known.issued_epoch:
            raise Refusal("FAILED_PRECONDITION", f"epoch {request.epoch} is spent, or was never issued")
        self._save(request.worker, replace(wanted, sandbox_classes=classes_after_registration(known)))

    async def set_worker_sandbox_runtimes(self, request: Any) -> None:
        if request.epoch < 1 or [_is_well_formed(entry) for entry in request.sandbox_classes] != [True]:
            raise Refusal("INVALID_ARGUMENT", "a report needs an epoch and one known class with its versions")
        known = self._registration(request.worker)
        if not may_report(known, request.epoch):
            raise Refusal("FAILED_PRECONDITION", f"epoch {request.epoch} is not the registered one")
        entry = MessageToDict(request.sandbox_classes[0], preserving_proto_field_name=True)
        if any(earlier["sandbox_class"] != entry["sandbox_class"] for earlier in known.sandbox_classes):
            raise Refusal("FAILED_PRECONDITION", "a worker's class cannot change")
        if known.sandbox_classes != [entry]:
            self._save(request.worker, replace(known, sandbox_classes=[entry]))

    async def get_worker(self, request: Any) -> Json:
        return self._record(request.worker)

    async def list_workers(self, request: Any) -> Json:
        return {"workers": [self._record(uid) for uid in self._workers()]}

    def _workers(self) -> dict[str, Json]:
        return {
            pod["metadata"]["uid"]: pod for pod in self.pods.objects.values() if pod["status"].get("podIP")
        }

    def _registration(self, uid: str) -> Registration:
        if uid not in self._workers():
            raise Refusal("NOT_FOUND", f"no worker has the Pod uid {uid}")
        return self._registrations.get(uid, Registration())

    def _record(self, uid: str) -> Json:
        known = self._registration(uid)
        pod = self._workers()[uid]
        return asdict(known) | {
            "worker_pod_uid": uid,
            "worker_pod": pod["metadata"]["name"],
            "worker_namespace": pod["metadata"]["namespace"],
            "state": state_of(pod),
        }

    def _save(self, uid: str, registration: Registration) -> None:
        """Writes before it answers, so that no epoch is issued twice. Workers whose Pod is gone drop out."""
        alive = self._workers()
        kept = {name: one for name, one in self._registrations.items() if name in alive} | {uid: registration}
        draft = self._file.with_suffix(".new")
        draft.write_text(json.dumps({name: asdict(one) for name, one in kept.items()}))
        draft.replace(self._file)
        self._registrations = kept
