"""Creates, fills and deletes a kind cluster."""

import contextlib
import hashlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml
from filelock import FileLock

from pytest_spurconform._base import processes, tools
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.options import Options
from pytest_spurconform._base.paths import MANIFESTS
from pytest_spurconform._base.timings import poll
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.cluster.kind import engine, images
from pytest_spurconform.kube.client import Kube, is_true, name_of

CREATE_SECONDS = 600
READY_SECONDS = 180


def _config(options: Options) -> tuple[Path, str | None]:
    """The kind config, and the name that it gives the cluster, if any."""
    path = (options.kind_config or MANIFESTS / "kind" / "cluster.yaml").absolute()
    try:
        return path, yaml.safe_load(path.read_bytes()).get("name")
    except (OSError, yaml.YAMLError, AttributeError) as error:
        raise HarnessError(f"--spur-kind-config {path} is not a readable kind config: {error}") from error


def lasting_name(options: Options) -> str:
    """The same for every run that could share a kept cluster."""
    recipe = images.node_image(options).encode() + _config(options)[0].read_bytes()
    return f"spurconform-{hashlib.sha256(recipe).hexdigest()[:8]}"


def require_pytest_kind() -> str:
    if not importlib.util.find_spec("pytest_kind"):
        raise HarnessError(
            "--spur-cluster kind needs pytest-kind; install pytest-spurconform with its [kind] extra"
        )
    return "installed"


def _environment() -> dict[str, str]:
    return os.environ | {"KIND_EXPERIMENTAL_PROVIDER": engine.name()}


def _kind(info: ClusterInfo, *arguments: str) -> str:
    return processes.run([info.kind_program or tools.find("kind"), *arguments], env=_environment())


def _deletion(info: ClusterInfo) -> list[str]:
    return [
        str(tools.find("kind")),
        "delete",
        "cluster",
        f"--name={info.name}",
        f"--kubeconfig={info.kubeconfig}",
    ]


def delete(info: ClusterInfo) -> None:
    processes.run(_deletion(info), env=_environment())


def is_running(info: ClusterInfo) -> bool:
    return bool(engine.run("ps", "--quiet", f"--filter=label=io.x-k8s.kind.cluster={info.name}").strip())


@contextlib.contextmanager
def running(options: Options, folder: Path) -> Iterator[ClusterInfo]:
    """A ready cluster named after `folder`. With --spur-keep, one that got ready stays up."""
    require_pytest_kind()
    config, name = _config(options)
    image = images.node_image(options)
    info = ClusterInfo(
        "kind",
        str(folder / "kubeconfig"),
        str(folder),
        name=name or folder.name,
        is_disposable=not options.keep,
    )
    if info.name in _kind(info, "get", "clusters").split():
        raise HarnessError(
            f"a kind cluster named {info.name} exists and is not ours; delete it with `kind delete cluster "
            f"--name {info.name}`, or give another `name` in --spur-kind-config"
        )
    engine.ensure_image(image, "--spur-node-image")
    with contextlib.ExitStack() as started:
        info.save()  # first, so that even a killed run's containers can be found
        guard = started.enter_context(contextlib.ExitStack())
        guard.enter_context(processes.if_killed(_deletion(info)))
        started.callback(delete, info)
        _create(info, image, config)
        _wait_for_nodes(info)
        if options.keep:
            started.pop_all()
            guard.close()
        yield info


def _create(info: ClusterInfo, image: str, config: Path) -> None:
    print(f"Creating the kind cluster {info.name} from {image}", file=sys.stderr)
    arguments = [info.name, image, config, info.kubeconfig, tools.find("kind"), tools.planned("kubectl")]
    argv = [sys.executable, "-m", f"{__package__}.create", *map(str, arguments)]
    try:
        processes.run(argv, env=_environment(), cwd=Path(info.folder), timeout=CREATE_SECONDS)
    except processes.CommandFailed as failure:
        engine.check_privileged(image)
        raise HarnessError(
            f"kind could not create the cluster:\n{processes.last_lines(failure.output, 25)}\n"
            "Check that your kind release supports this node image, and see kind's page of known issues."
        ) from failure


def _wait_for_nodes(info: ClusterInfo) -> None:
    kube = Kube(info.kubeconfig)

    def unready() -> list[str]:
        return [name_of(node) for node in kube.nodes.list() if not is_true(node, "Ready")]

    if not poll(lambda: not unready(), READY_SECONDS):
        raise HarnessError(
            f"{', '.join(unready())} did not become Ready; check the kind config's network plugin"
        )


def load(info: ClusterInfo, *wanted: str) -> None:
    """Copies those of the images that the engine has into the nodes, once for each content."""
    with FileLock(Path(info.folder, "images.lock")), ThreadPoolExecutor() as pool:
        record = Path(info.folder, "images.yaml")
        loaded = yaml.safe_load(record.read_text()) if record.exists() else {}
        ids = dict(zip(wanted, pool.map(engine.image_id, wanted), strict=True))
        new = {image: id for image, id in ids.items() if id and loaded.get(image) != id}
        if new:
            with processes.scratch_folder() as folder:
                # One archive, since the images share their layers.
                several = ["--multi-image-archive"] if engine.name() == "podman" else []
                engine.run("save", *several, f"--output={folder / 'images.tar'}", *new)
                _kind(info, "load", "image-archive", f"--name={info.name}", str(folder / "images.tar"))
            record.write_text(yaml.safe_dump(loaded | new))
