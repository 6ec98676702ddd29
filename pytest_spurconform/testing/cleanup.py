"""Clean-up that goes on past whatever fails."""

import contextlib
from collections.abc import Callable, Sequence

from pytest_spurconform._base.errors import GaveUp, HarnessError
from pytest_spurconform.deploy.deployment import Deployment


class Cleanup:
    """A step that fails changes no verdict. It costs the next trial new pods, and the user is warned."""

    def __init__(self, deployment: Deployment) -> None:
        self.problems: list[str] = []
        self._deployment = deployment

    def run_all(self, steps: Sequence[Callable[[], object]]) -> None:
        """Any exception but the harness's own is raised once the other steps have been taken."""
        with contextlib.ExitStack() as pending:
            for step in reversed(steps):
                pending.callback(self.run, step)

    def run(self, step: Callable[[], object]) -> None:
        try:
            step()
        except GaveUp:  # the build did not tidy up, and what it left is removed by force
            self._deployment.needs_new_pods = True
        except HarnessError as error:
            self._deployment.needs_new_pods = True
            self.problems.append(str(error))
