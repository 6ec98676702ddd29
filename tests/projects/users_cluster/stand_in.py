"""A project's conftest.py that overrides pytest-kind's fixture, with a cluster that has no kubelet."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from pytest_spurconform.kube.client import Kube


@pytest.fixture(scope=os.environ["STAND_IN_SCOPE"])
def kind_cluster(request):
    kubeconfig = request.config.getoption("kubeconfig")
    yield SimpleNamespace(
        name=request.config.getoption("cluster_name"),
        kubeconfig_path=Path(kubeconfig),
        kind_path=Path(request.config.getoption("kind_bin")),
    )
    namespaces = Kube(kubeconfig).resource("v1", "Namespace").list(labels="spurconform.io/owner")
    left = [namespace for namespace in namespaces if "deletionTimestamp" not in namespace["metadata"]]
    with Path("calls").open("a") as calls:
        print(f"fixture ends in {os.getenv('PYTEST_XDIST_WORKER', 'main')}, {len(left)} left", file=calls)
