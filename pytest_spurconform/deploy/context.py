"""What the components of one deployment share."""

from dataclasses import dataclass

from pytest_spurconform.cluster.runtime import Runtime
from pytest_spurconform.deploy.installation import Installation
from pytest_spurconform.kube.client import Kube
from pytest_spurconform.protocol import Protocol
from pytest_spurconform.testing.judge import Judge


@dataclass(frozen=True)
class Site:
    kube: Kube
    judge: Judge
    runtime: Runtime
    installation: Installation
    contract: Protocol | None
