"""The scenario of `spurconform sweep -- COMMAND`."""

from pathlib import Path

import pytest

from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.plugin.state import RECORDED
from pytest_spurconform.sweep import command
from pytest_spurconform.testing.trial import Trial


@pytest.mark.spur_scenario
def test_command(
    spur_trial: Trial, components: Deployment, kubeconfig: Path, request: pytest.FixtureRequest
) -> None:
    argv = command.parse(request.config.option.spur_command)
    command.run(
        argv, spur_trial, request.node.stash[RECORDED], kubeconfig, request.config.invocation_params.dir
    )
