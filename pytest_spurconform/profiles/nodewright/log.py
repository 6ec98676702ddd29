"""The operator's log. Names are new for each test, so the lines of earlier tests never match."""

from collections.abc import Callable, Collection

from pytest_spurconform import Trial
from pytest_spurconform.profiles.nodewright.activity import Activity
from pytest_spurconform.profiles.nodewright.text import mentioned

_LONGEST_QUOTE = 300


class Log:
    def __init__(self, trial: Trial, activity: Activity, touch: Callable[[], None]) -> None:
        self._judge = trial.judge
        self._operator = trial.deployment["operator"]
        self._activity = activity
        self._touch = touch

    def about(self, names: Collection[str]) -> list[str]:
        """The lines that name any of them."""
        lines = self._operator.log().splitlines()
        # A search for plain text is much quicker, and the log holds every earlier test.
        candidates = [line for line in lines if any(name in line for name in names)]
        return [line for line in candidates if mentioned(names, line)]

    def expect_listed(self, names: Collection[str]) -> None:
        def most() -> int:
            return max((len(mentioned(names, line)) for line in self.about(names)), default=0)

        self._judge.expect(
            f"a line of the log names all {len(names)}",
            lambda: most() == len(names),
            observed=lambda: f"no line names more than {most()} of them",
        )

    def expect_quiet_about(self, names: Collection[str]) -> None:
        """Once the operator has settled, further passes add no line that names any of them."""
        self._activity.let_settle()
        settled = len(self.about(names))

        def repeats() -> str | None:
            more = self.about(names)[settled:]
            return f"{len(more)} more lines, such as {more[0][:_LONGEST_QUOTE]!r}" if more else None

        self._touch()
        self._activity.expect_throughout("the log says no more of the held nodes and their pods", repeats)
