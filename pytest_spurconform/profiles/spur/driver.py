"""Spur's vocabulary: nodes as the controller knows them, and jobs."""

from pytest_spurconform.profiles.spur.jobs import SpurJobs
from pytest_spurconform.profiles.spur.nodes import SpurNodes


class Spur(SpurNodes, SpurJobs):
    def close(self) -> None:
        with self.deployment.cleaning():
            if not self.deployment.is_spoiled:
                self.cancel_direct_jobs()
                self.objects.clear()
                self.remove_all_nodes()
        self.disconnect()
