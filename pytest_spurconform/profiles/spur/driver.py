"""Spur's vocabulary: nodes as the controller knows them, and jobs."""

from pytest_spurconform.profiles.spur.jobs import SpurJobs
from pytest_spurconform.profiles.spur.nodes import SpurNodes
from pytest_spurconform.testing.trial import Trial


class Spur(SpurNodes, SpurJobs):
    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        trial.at_end(self.disconnect)
        trial.at_end(self._leave_no_job_or_node)

    def _leave_no_job_or_node(self) -> None:
        if not self.deployment.needs_new_pods:
            self.cancel_direct_jobs()
            self.objects.clear()
            self.remove_all_nodes()
