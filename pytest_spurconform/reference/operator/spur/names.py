"""The SpurJob resource and the labels that tie it to its job and its pods."""

from pytest_spurconform.reference.common.kube import Resource

SPURJOBS = Resource("spur.amd.com/v1alpha1", "spurjobs")
FINALIZER = "spur.amd.com/cleanup"
JOB_ID = "spur.amd.com/job-id"
MANAGED_BY = "spur.amd.com/managed-by"
MANAGER = "spur-k8s-operator"


def service_name(job_id: int | str) -> str:
    return f"spur-job-{job_id}"
