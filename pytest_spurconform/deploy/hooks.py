"""Runs a chart's Jobs and Pods that are hooks, one after another, as Helm does."""

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.deploy import manifests
from pytest_spurconform.deploy.context import Context
from pytest_spurconform.kube.client import Json, is_true


def run(context: Context, hook: Json) -> None:
    kube = context.kube
    waiter = context.waiter
    title = manifests.title_of(hook)
    mend = f"if the build can do without it, write `omit: [{title}]`"
    earlier = kube.refresh(hook)
    if earlier and context.installation.delete(earlier):
        gone = f"the last run of the chart's hook {title} to go"
        waiter.wait_for(gone, lambda: not kube.refresh(hook), waiter.timings["startup"], str)
    context.installation.create(hook, hook["metadata"]["namespace"])

    def has_succeeded() -> bool:
        now = kube.refresh(hook) or {}
        phase = now.get("status", {}).get("phase")
        if is_true(now, "Failed") or phase == "Failed":
            raise HarnessError(f"the chart's hook {title} has failed; {mend}")
        return not now or is_true(now, "Complete") or phase == "Succeeded"

    waiter.wait_for(
        f"the chart's hook {title}", has_succeeded, waiter.timings["startup"], lambda: f"unfinished; {mend}"
    )
