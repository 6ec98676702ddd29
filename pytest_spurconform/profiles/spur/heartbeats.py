"""The operator's heartbeats, as its proxy records them."""

from collections.abc import Callable

from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.faults.matching import GrpcCode
from pytest_spurconform.faults.rules import Rule
from pytest_spurconform.history.records import RpcCall
from pytest_spurconform.testing.trial import Trial


class Heartbeats:
    def __init__(self, trial: Trial) -> None:
        self._deployment = trial.deployment
        self._judge = trial.judge
        self._grpc = trial.deployment["operator"].grpc

    def time_for(self, rounds: int) -> Deadline:
        """Time for that many heartbeats, and for acting on the last."""
        return self._judge.timings["heartbeat"] * rounds + self._judge.timings["reaction"]

    def answered(self, node: str, since: float | None = None) -> list[RpcCall]:
        return [call for call in self._grpc.calls("Heartbeat", hostname=node, since=since) if call.ended]

    def fail(self, node: str, *codes: GrpcCode) -> Rule:
        """Answers the next heartbeats with these codes in turn, and returns the rule of the last."""
        # None must fire: an operator that sends no heartbeat has failed, not the test.
        rules = [
            self._grpc.fail("Heartbeat", hostname=node, code=code, times=1, must_fire=False) for code in codes
        ]
        return rules[-1]

    def expect_accepted(self, node: str, *, after: Rule, rounds: int) -> None:
        """The rule fires, and a later heartbeat is accepted. Each may take that many rounds."""
        self._expect_to_go_on(node, lambda: after.fired, rounds)
        self._judge.fault(after.description, after.proof)
        failed_at = after.calls[-1].time
        self._expect_to_go_on(
            node, lambda: any(call.has_succeeded for call in self.answered(node, failed_at)), rounds
        )

    def expect_rounds(self, node: str, rounds: int, *, unless: Callable[[], object]) -> None:
        """Returns after that many more heartbeats, which show that the operator is at work, or at `unless`."""
        began = self._deployment.now()
        with self._judge.prerequisite("SPUR-6"):
            self._expect_to_go_on(node, lambda: unless() or len(self.answered(node, began)) >= rounds, rounds)

    def _expect_to_go_on(self, node: str, are_enough: Callable[[], object], rounds: int) -> None:
        def describe() -> str:
            calls = self.answered(node)
            return f"they stopped after {calls[-1]}" if calls else "the operator sent none"

        self._judge.expect(f"heartbeats of {node} go on", are_enough, self.time_for(rounds), describe)
