"""Creates and deletes a kind cluster."""

import contextlib
import hashlib
import importlib.util
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import yaml

from pytest_spurconform._base import processes, tools
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.options import Options
from pytest_spurconform._base.paths import MANIFESTS
from pytest_spurconform._base.timings import poll
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.cluster.kind import engine, host_limits, images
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


def program(options: Options) -> Path:
    """Whoever names a node image may have one that suits an older kind."""
    return Path(_own_program(options) or tools.find("kind"))


def has_program(options: Options) -> bool:
    return bool(_own_program(options)) or tools.planned("kind").exists()


def _own_program(options: Options) -> str | None:
    return shutil.which("kind") if options.node_image else None


def obstacles(options: Options) -> list[str]:
    config = _config(options)[0].read_text(errors="replace")
    return list(host_limits.obstacles(images.node_image(options), config))


def _environment() -> dict[str, str]:
    return os.environ | {"KIND_EXPERIMENTAL_PROVIDER": engine.name()}


def run_kind(info: ClusterInfo, *arguments: str) -> str:
    # A kept cluster may outlive the program that made it.
    kind = shutil.which(info.kind_program) or tools.find("kind")
    return processes.run([kind, *arguments], env=_environment())


def _deletion(info: ClusterInfo) -> list[str]:
    return ["delete", "cluster", f"--name={info.name}", f"--kubeconfig={info.kubeconfig}"]


def delete(info: ClusterInfo) -> None:
    run_kind(info, *_deletion(info))


def is_running(info: ClusterInfo) -> bool:
    return bool(engine.run("ps", "--quiet", f"--filter=label=io.x-k8s.kind.cluster={info.name}").strip())


@contextlib.contextmanager
def running(options: Options, folder: Path) -> Iterator[ClusterInfo]:
    """A ready cluster named after `folder`. With --spur-keep, one that got ready stays up."""
    require_pytest_kind()
    config, name = _config(options)
    image = images.node_image(options)
    in_the_way = obstacles(options)
    if in_the_way:
        raise HarnessError("\n".join(["kind cannot start here:", *in_the_way]))
    info = ClusterInfo(
        "kind",
        str(folder / "kubeconfig"),
        str(folder),
        name=name or folder.name,
        is_disposable=not options.keep,
        kind_program=str(program(options)),
    )
    if info.name in run_kind(info, "get", "clusters").split():
        raise HarnessError(
            f"a kind cluster named {info.name} exists and is not ours; delete it with `kind delete cluster "
            f"--name {info.name}`, or give another `name` in --spur-kind-config"
        )
    engine.ensure_image(image, "--spur-node-image")
    with contextlib.ExitStack() as started:
        info.save()  # first, so that even a killed run's containers can be found
        guard = started.enter_context(contextlib.ExitStack())
        provider = f"KIND_EXPERIMENTAL_PROVIDER={engine.name()}"
        guard.enter_context(processes.if_killed(["env", provider, info.kind_program, *_deletion(info)]))
        started.callback(delete, info)
        _create(info, image, config)
        _wait_for_nodes(info)
        if options.keep:
            started.pop_all()
            guard.close()
        yield info


def _create(info: ClusterInfo, image: str, config: Path) -> None:
    print(f"Creating the kind cluster {info.name} from {image}", file=sys.stderr)
    stored = engine.inspect(image)
    image = stored.stored_as if stored else image
    arguments = [info.name, image, config, info.kubeconfig, info.kind_program, tools.planned("kubectl")]
    argv = [sys.executable, "-m", f"{__package__}.create", *map(str, arguments)]
    try:
        processes.run(argv, env=_environment(), cwd=Path(info.folder), timeout=CREATE_SECONDS)
    except processes.CommandFailed as failure:
        engine.check_privileged(image)
        lines = [
            "kind could not create the cluster:",
            processes.last_lines(failure.output, 25),
            *(f"On this machine {risk}." for risk in host_limits.risks()),
            "Check that your kind release supports this node image, and see kind's page of known issues.",
        ]
        raise HarnessError("\n".join(lines)) from failure


def _wait_for_nodes(info: ClusterInfo) -> None:
    kube = Kube(info.kubeconfig)

    def unready() -> list[str]:
        return [name_of(node) for node in kube.nodes.list() if not is_true(node, "Ready")]

    if not poll(lambda: not unready(), READY_SECONDS):
        raise HarnessError(
            f"{', '.join(unready())} did not become Ready; check the kind config's network plugin"
        )
