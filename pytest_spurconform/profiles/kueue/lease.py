"""When Kueue's replicas take the Lease, as their own writes show it."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.deploy.replica import Replica
from pytest_spurconform.history.records import ApiCall, Stall
from pytest_spurconform.history.stalls import stalled_seconds
from pytest_spurconform.testing.leadership import Leadership, renewing
from pytest_spurconform.testing.trial import Trial

_ROUNDING_SECONDS = 1  # client-go compares renewals by the second, and so may miss the last
_RENEWALS_A_TERM = 10
_LEAST_SHARE_RUNNING = 0.6  # of the Lease's duration; with less, it may have been the machine that waited


@dataclass(frozen=True)
class Renewal:
    began: float
    ended: float
    is_release: bool = False


class LeaseTerms:
    def __init__(self, trial: Trial, election: Leadership) -> None:
        self._deployment = trial.deployment
        self._judge = trial.judge
        self._election = election
        self._own_renewals: list[Renewal] = []
        self._is_kept_fresh = False

    @contextlib.contextmanager
    def kept_fresh(self) -> Iterator[None]:
        """Renews the Lease for its holder, so that it has a whole term left however slowly a new pod starts."""
        period = self._election.duration.seconds / _RENEWALS_A_TERM
        self._is_kept_fresh = True
        try:
            with renewing(self._renew, period):
                yield
        finally:
            self._is_kept_fresh = False
        self._renew()

    def wait_for_takeover(self) -> Replica:
        """After the Lease was released."""
        with self._judge.prerequisite("KQ-1"):
            return self._election.wait_for_leader()

    def expect_takeover_after_expiry(self) -> Replica:
        """After its holder was killed: a replica takes the Lease, and not before it has run out."""
        successor = self._election.expect_leader()
        renewed_at, taken_at = self._expect_expired(successor)
        self._require_a_chance(renewed_at, taken_at)
        return successor

    def require_following(self, replica: Replica) -> None:
        if self._election.leader is not replica:
            return
        with contextlib.nullcontext() if self._is_kept_fresh else self._judge.prerequisite("KQ-4"):
            self._expect_expired(replica)
        raise HarnessError(f"{replica} took the Lease too early, which hides what it does as a follower")

    def wait_until_seen(self, replica: Replica) -> None:
        """Returns once the replica has learnt afresh who holds the Lease, which shows that it is at work."""
        since = self._deployment.now()
        name = self._election.name

        def has_seen() -> bool:
            calls = replica.api.calls(resource="leases", name=name, since=since)
            events = replica.api.events(resource="leases", name=name, since=since)
            return any(call.ended for call in calls) or bool(events)

        within = self._election.duration + self._judge.timings["reaction"]
        self._judge.wait_for(f"{replica} to look at {self._election}", has_seen, within)

    def _expect_expired(self, successor: Replica) -> tuple[float, float]:
        """Returns when the Lease was last renewed, and when it was taken."""
        writes = self._accepted_writes()
        taken_at = next(call.time for call in writes if call.replica == successor.name and call.lease_holder)
        renewals = [
            Renewal(call.time, call.ended, is_release=not call.lease_holder) for call in writes if call.ended
        ]
        earlier = [renewal for renewal in renewals + self._own_renewals if renewal.ended < taken_at]
        if not earlier:
            raise HarnessError(f"no renewal of {self._election} from before the takeover was recorded")
        last = max(earlier, key=lambda renewal: renewal.began)
        waited = taken_at - last.began
        duration = self._election.duration
        self._judge.expect_that(
            f"{successor} waits out the Lease, which lasts {duration}",
            last.is_release or waited >= duration.seconds - _ROUNDING_SECONDS,
            f"it took the Lease {waited:.1f} s after its last renewal",
        )
        return last.began, taken_at

    def _require_a_chance(self, began: float, ended: float) -> None:
        self._deployment.monitor.record_stalls()
        stalls = [stall for stall in self._judge.history.spans(Stall) if stall.cause != "down"]
        running = ended - began - stalled_seconds(stalls, began, ended)
        if running < self._election.duration.seconds * _LEAST_SHARE_RUNNING:
            raise HarnessError(
                f"the build could work for only {running:.1f} s while the Lease ran out, "
                "which does not show that it would wait; use a less busy machine"
            )

    def _accepted_writes(self) -> list[ApiCall]:
        election = self._election
        calls = election.component.api.calls(
            resource="leases", namespace=election.namespace, name=election.name, since=0
        )
        return [call for call in calls if call.lease_holder is not None]

    def _renew(self) -> None:
        began = time.monotonic()
        self._election.renew()
        self._own_renewals.append(Renewal(began, time.monotonic()))
