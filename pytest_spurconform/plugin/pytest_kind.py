"""--spur-cluster pytest-kind: runs on the cluster of the project's own `kind_cluster` fixture."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster import provide
from pytest_spurconform.run.session import Session

_FIXTURE = "kind_cluster"


class OnKindCluster:
    def __init__(self, session: Session) -> None:
        self._session = session

    @pytest.fixture(autouse=True)
    def _spur_kind_cluster(self, request: pytest.FixtureRequest) -> None:
        if "spur_trial" not in request.fixturenames:
            return
        _refuse_hidden_override(request)
        try:
            cluster = request.getfixturevalue(_FIXTURE)
        except pytest.FixtureLookupError as error:
            if error.argname != _FIXTURE:
                raise
            raise HarnessError(
                f"--spur-cluster pytest-kind needs the fixture {_FIXTURE}; install pytest-kind, and drop any `-p no:kind`"
            ) from error
        if self._session.cluster is None:
            config = self._session.config
            self._session.cluster = provide.cluster_of_fixture(
                config.options,
                config.components,
                name=cluster.name,
                kubeconfig=Path(cluster.kubeconfig_path).absolute(),
                kind=Path(cluster.kind_path),
            )

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, request: pytest.FixtureRequest) -> Generator[None, Any, Any]:
        value = yield
        if request.fixturename == _FIXTURE:
            # The last finalizer runs first: we leave while the cluster is there, whatever the fixture's scope.
            request.addfinalizer(self._session.leave_cluster)
        return value


def _refuse_hidden_override(request: pytest.FixtureRequest) -> None:
    """The suites lie outside the project's folders, and would silently get pytest-kind's default cluster."""
    plugins = request.config.pluginmanager.get_plugins()
    files = [Path(getattr(plugin, "__file__", "")) for plugin in plugins if hasattr(plugin, _FIXTURE)]
    folders = [file.parent for file in files if file.name == "conftest.py"]
    root = request.config.rootpath
    is_seen = any(root.is_relative_to(folder) or request.path.is_relative_to(folder) for folder in folders)
    if folders and not is_seen:
        raise HarnessError(
            f"this test cannot see the {_FIXTURE} of {folders[0] / 'conftest.py'}; "
            f"move that fixture to {root / 'conftest.py'}"
        )
