"""Takes a batch's copies out of the cluster. Nothing that happens now is judged."""

import contextlib

from pytest_spurconform._base.timings import poll
from pytest_spurconform.history.records import Json
from pytest_spurconform.kube.client import ApiError, Kube
from pytest_spurconform.profiles.operator.copies import Copy

_SECONDS_OF_A_RESTART = 4


def remove_samples(copies: list[Copy]) -> None:
    """The operator gets a moment for its finalizers, since all that they remove is removed next anyway.

    One that makes no children may have work outside the cluster to undo, and is waited for as usual.
    """
    deployment = copies[0].trial.deployment
    left = [
        obj for copy in copies if copy.children() or copy.run.recording.failed_step for obj in copy.subjects
    ]
    for obj in left:
        with contextlib.suppress(ApiError):  # its webhook may be down
            deployment.kube.delete(obj)
    are_gone = poll(lambda: not _keep_present(deployment.kube, left), _SECONDS_OF_A_RESTART)
    deployment.needs_new_pods |= not are_gone  # it is then stopped, and the finalizers are dropped


def remove_children(copies: list[Copy]) -> None:
    """Only what the build is known to have made, and what that owns. The collector sees to a copy that is apart."""
    trial = copies[0].trial
    installation = trial.deployment.context.installation
    left = []
    for copy in copies:
        for child in copy.children():
            metadata = child.object["metadata"]
            is_collected = metadata.get("ownerReferences") and not metadata.get("finalizers")
            if not (is_collected and copy.is_apart):
                left.append(installation.claim(child.object))

    def are_gone() -> bool:
        for obj in left:
            installation.delete(obj, force=True)
        return not _keep_present(trial.deployment.kube, left)

    trial.judge.wait_for("the samples' children to be gone", are_gone, trial.judge.timings["cleanup"])


def _keep_present(kube: Kube, objects: list[Json]) -> list[Json]:
    """Leaves in the list those that are still there, and returns it."""
    found = [(obj, kube.refresh(obj)) for obj in objects]
    objects[:] = [obj for obj, now in found if now and now["metadata"]["uid"] == obj["metadata"]["uid"]]
    return objects
