"""Which replica of a component holds its Lease, and ways to take it from that replica."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from pytest_spurconform._base import names
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.deploy.component import Component
from pytest_spurconform.deploy.replica import Replica
from pytest_spurconform.faults.matching import ObjectMatch
from pytest_spurconform.faults.rules import Rule
from pytest_spurconform.history.records import LeaseTaken, Verb
from pytest_spurconform.kube.client import ApiError, Json, lease_time
from pytest_spurconform.oracles import leaders
from pytest_spurconform.testing.judge import Judge

_WRITES: tuple[Verb, ...] = ("create", "update", "patch")
_OUTSIDER = "spurconform-outsider"


@contextlib.contextmanager
def renewing(renew: Callable[[], None], period: float) -> Iterator[None]:
    """Calls `renew` in the background until the block ends. After one that fails, the next comes as usual."""
    is_over = threading.Event()

    def keep_renewing() -> None:
        while not is_over.wait(period):
            with contextlib.suppress(HarnessError):
                renew()

    renewer = threading.Thread(target=keep_renewing, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        is_over.set()
        renewer.join()


class Leadership:
    """A holder's identity need not name its pod, so the leader is the replica that last wrote the Lease.

    `lease` is `name` or `namespace/name`. It is needed only where a component uses several.
    """

    def __init__(self, component: Component, lease: str | None = None) -> None:
        self.component = component
        self._kube = component.context.kube
        self._judge = Judge(component.context.rulebook)
        self._leases = self._kube.resource("coordination.k8s.io/v1", "Lease")
        self._seconds = 0
        self._occupied_at = 0.0
        self.namespace, self.name = self._find(lease)
        self._match: ObjectMatch = {"resource": "leases", "namespace": self.namespace, "name": self.name}

    def __str__(self) -> str:
        return f"the Lease {self.namespace}/{self.name}"

    @property
    def holder(self) -> str:
        """The Lease's `holderIdentity`, which is empty once it has been released."""
        return self._read()

    @property
    def duration(self) -> Deadline:
        """How long the Lease lasts unrenewed, as its last holder wrote it."""
        self._read()
        return Deadline(self._seconds, "leaseDurationSeconds")

    @property
    def leader(self) -> Replica | None:
        """None while the Lease is free, or held by a process that has ended or is no replica."""
        holder = self.holder
        replicas = self.component.replicas
        if not (holder and replicas) or holder.startswith(_OUTSIDER):
            return None
        since = max(self._occupied_at, min(replica.since for replica in replicas))
        writes = self.component.api.calls(verb=_WRITES, since=since, **self._match)
        accepted = [call for call in writes if call.has_succeeded]
        if not accepted:
            return None
        last = accepted[-1]
        for replica in replicas:
            if replica.name == last.replica and replica.since < last.time and replica.is_running:
                return replica
        return None

    @property
    def followers(self) -> list[Replica]:
        leader = self.leader
        return [replica for replica in self.component.replicas if replica is not leader]

    def wait_for_leader(self) -> Replica:
        what = f"a replica of {self.component.name} to hold {self}"
        return self._judge.wait_for(what, lambda: self.leader, self._takeover(), self._describe)

    def expect_leader(self) -> Replica:
        """As `wait_for_leader`, where the build owes a takeover."""
        what = f"a replica of {self.component.name} takes {self}"
        return self._judge.expect(what, lambda: self.leader, self._takeover(), self._describe)

    def add_follower(self) -> Replica:
        """Starts one more replica beside the leader, and returns it once it is ready."""
        self.wait_for_leader()
        before = self.component.replicas
        self.component.start(len(before) + 1)
        return next(replica for replica in self.component.replicas if replica not in before)

    def keep_following(self, replica: Replica) -> Rule:
        """Holds that replica's writes to the Lease, so that it cannot lead until the rule is lifted."""
        return replica.api.hold(verb=_WRITES, must_fire=False, **self._match)

    def depose(self, *, kill: bool = False) -> Replica:
        """Stops or kills the leader, and returns it. Only a sole replica is replaced: a newcomer could win."""
        leader = self.wait_for_leader()
        holder = self.holder
        end = leader.kill if kill else leader.stop
        end(replace=self.component.replicas == [leader])
        self._judge.fault(
            f"the leader {leader} {'is killed' if kill else 'stops'}",
            f"it held {self} as {holder}, and its pod is gone",
        )
        return leader

    def hand_over(self, *, kill: bool = False) -> Replica:
        """Deposes the leader and returns the next. If none takes over, the build fails."""
        self.depose(kill=kill)
        self.component.wait_until_ready()
        return self.expect_leader()

    @contextlib.contextmanager
    def vacant(self) -> Iterator[None]:
        """Stops the leader. No follower can take its place until the block ends."""
        leader = self.wait_for_leader()
        holds = [self.keep_following(one) for one in self.component.replicas if one is not leader]
        if not holds:
            raise HarnessError(f"{leader} is the only replica; call add_follower() first")
        try:
            self.depose()
            yield
        finally:
            for hold in holds:
                hold.drop()  # what it held is out of date

    @contextlib.contextmanager
    def occupied(self) -> Iterator[None]:
        """Stops the leader, and has an outsider hold and renew the Lease until the block ends."""
        with self.vacant():
            outsider = self._give_to_outsider()
        with self._held_by(outsider):
            yield

    @contextlib.contextmanager
    def usurped(self) -> Iterator[None]:
        """Keeps the leader, which runs on, from renewing. Once the Lease has expired, an outsider holds it."""
        leader = self.wait_for_leader()
        hold = self.component.api.hold(verb=_WRITES, must_fire=False, **self._match)
        try:
            restarts = leader.restarts
            expiry = time.monotonic() + self.duration.seconds
            # A leader that has exited needs no more time in which to notice.
            self._judge.observe(
                lambda: leader.restarts > restarts and time.monotonic() > expiry, self.duration
            )
            outsider = self._give_to_outsider()
        finally:
            hold.drop()  # what it held is out of date
        with self._held_by(outsider):
            yield

    @contextlib.contextmanager
    def expiring_soon(self) -> Iterator[None]:
        """For a Lease whose holder is dead: it is as if most of its time had passed. Deadlines stay as they were."""
        seconds = int(self.duration.seconds)
        if not self.leader:
            self._change_duration(seconds, 1)
        try:
            yield
        finally:
            self._change_duration(1, seconds)  # the next holder need not write its own

    def renew(self) -> None:
        """Renews the Lease for whoever holds it."""
        self._write({})

    def _give_to_outsider(self) -> str:
        outsider = names.fresh(_OUTSIDER)
        self._write({"holderIdentity": outsider, "leaseDurationSeconds": 3600})
        self._occupied_at = time.monotonic()
        taken = LeaseTaken(time=self._occupied_at, namespace=self.namespace, name=self.name)
        self._judge.history.append(taken)
        self._judge.fault(f"someone else holds {self}", f"its holderIdentity became {self.holder}")
        return outsider

    @contextlib.contextmanager
    def _held_by(self, outsider: str) -> Iterator[None]:
        try:
            # For electors that go by their own duration and not by the Lease's.
            with renewing(self.renew, self._seconds / 5 or 1):
                yield
        finally:
            if self.holder == outsider:
                self._write({"holderIdentity": "", "leaseDurationSeconds": 1})

    def _read(self) -> str:
        """Returns the holder, and remembers the duration unless that is our outsider's."""
        spec = (self._leases.get(self.name, self.namespace) or {}).get("spec", {})
        holder = str(spec.get("holderIdentity") or "")
        if holder and not holder.startswith(_OUTSIDER):
            self._seconds = max(spec.get("leaseDurationSeconds") or 0, self._seconds)
        return holder

    def _change_duration(self, old: int, new: int) -> None:
        lease = self._leases.get(self.name, self.namespace)
        if lease and lease["spec"].get("leaseDurationSeconds") == old:
            unchanged = {"resourceVersion": lease["metadata"]["resourceVersion"]}
            with contextlib.suppress(ApiError):  # a replica was quicker, or the Lease went with its pod
                self._kube.patch(lease, {"metadata": unchanged, "spec": {"leaseDurationSeconds": new}})

    def _write(self, spec: Json) -> None:
        metadata = {"name": self.name, "namespace": self.namespace}
        lease = {"apiVersion": self._leases.api_version, "kind": "Lease", "metadata": metadata}
        now = lease_time()
        self._kube.patch(lease, {"spec": spec | {"renewTime": now}})

    def _takeover(self) -> Deadline:
        return self.duration * 2 + self._judge.timings["reaction"]

    def _describe(self) -> str:
        holder = self.holder
        return f"it is held by {holder}, which is no running replica" if holder else "nobody holds it"

    def _find(self, wanted: str | None) -> tuple[str, str]:
        def used() -> list[str]:
            calls = self.component.api.calls(resource="leases", verb=("get", *_WRITES), since=0)
            return sorted({f"{call.namespace}/{call.name}" for call in calls if call.name})

        found = self._judge.wait_for(
            f"{self.component.name} to ask for {f'the Lease {wanted}' if wanted else 'a Lease'}",
            lambda: [one for one in used() if wanted in (None, one, one.partition("/")[2])],
            observed=lambda: (
                ", ".join(used()) or "no request for one; is it started, with leader election on?"
            ),
        )
        if len(found) > 1:  # it may only have looked at the others
            taken = leaders.leases_of(self.component.context.history, self.component.name)
            found = [one for one in found if one in taken] or found
        if len(found) > 1:
            raise HarnessError(f"{self.component.name} uses several Leases; pass one of {found} as `lease`")
        namespace, _, name = found[0].partition("/")
        return namespace, name
