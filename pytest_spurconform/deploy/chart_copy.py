"""A copy of a chart that `helm template` renders as `helm install` would render the original."""

import json
import re
import shutil
import tarfile
from collections.abc import Iterable
from pathlib import Path

from pytest_spurconform._base import processes
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.deploy import kubernetes_yaml
from pytest_spurconform.kube.client import Json

_MAX_BYTES = 100 * 2**20  # Helm's own limit for an archive's content
_ASKS_FOR_AN_API = re.compile(rb"(?<![\w.$)])[\w.$]*\.Capabilities\.APIVersions\.Has\b")


def make(chart: Path, copy: Path, api_versions: Iterable[str]) -> None:
    try:
        _copy(chart, copy, [])
    except (OSError, tarfile.TarError, EOFError) as error:
        raise HarnessError(f"cannot read the chart {chart}: {error}") from error
    # Helm's flags only add to its own list, which has every removed API. Asking a cluster is no way out, since
    # Helm then refuses each kind whose CRD is yet to come.
    served = " ".join(f"{json.dumps(api_version)} true" for api_version in api_versions)
    for template in copy.glob("**/templates/**/*"):
        if template.is_file():
            text = _ASKS_FOR_AN_API.sub(f"hasKey (dict {served})".encode(), template.read_bytes())
            template.write_bytes(text)


def _copy(chart: Path, copy: Path, dependants: list[Path]) -> None:
    """With each subchart as a folder."""
    if chart.resolve() in dependants:
        raise HarnessError(f"the chart {chart} depends on itself; correct its `dependencies`")
    if chart.is_file():
        _unpack(chart, copy)
        return
    if not (chart / "Chart.yaml").is_file():
        raise HarnessError(f"{chart} has no Chart.yaml; name a chart's folder or archive")
    shutil.copytree(chart, copy, ignore=shutil.ignore_patterns(".git"), ignore_dangling_symlinks=True)
    for path in [copy, *copy.rglob("*")]:  # the original may be read-only
        path.chmod(0o700)
    _unpack_subcharts(copy)
    present = {_read(file).get("name") for file in copy.glob("charts/*/Chart.yaml")}
    for name, source in _local_dependencies(chart).items():
        if name not in present:
            _copy(source, copy / "charts" / f"local-{len(present)}", [*dependants, chart.resolve()])
            present.add(name)


def _unpack(archive: Path, copy: Path) -> None:
    with tarfile.open(archive) as packed, processes.scratch_folder() as folder:
        size = 0
        for member in packed:
            size += member.size
            if size > _MAX_BYTES:
                raise HarnessError(f"{archive} holds over 100 MiB, too much for a chart; check the path")
            packed.extract(member, folder, filter="data")
        charts = list(folder.glob("*/Chart.yaml"))
        if not charts:
            raise HarnessError(f"{archive} holds no Chart.yaml; name a chart's folder or archive")
        shutil.move(charts[0].parent, copy)
    _unpack_subcharts(copy)


def _unpack_subcharts(copy: Path) -> None:
    for archive in list(copy.glob("**/charts/*.tgz")):
        _unpack(archive, archive.with_suffix(""))
        archive.unlink()


def _local_dependencies(chart: Path) -> dict[str, Path]:
    """Those that `helm dependency build` would take from the disk."""
    found = {}
    for file in filter(Path.exists, [chart / "Chart.yaml", chart / "requirements.yaml"]):
        listed = _read(file).get("dependencies")
        for dependency in listed if isinstance(listed, list) else []:  # Helm tells of any other shape
            repository = str(dependency.get("repository")) if isinstance(dependency, dict) else ""
            if repository.startswith("file://"):
                found[str(dependency.get("name"))] = chart / repository.removeprefix("file://")
    return found


def _read(file: Path) -> Json:
    documents = kubernetes_yaml.load_all(file.read_bytes(), file)
    return next((document for document in documents if isinstance(document, dict)), {})
