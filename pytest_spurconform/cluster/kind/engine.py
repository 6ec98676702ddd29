"""The container engine: Docker, or Podman."""

import functools
import json
import os
import re
import shutil
import sys
from typing import NamedTuple

import tenacity

from pytest_spurconform._base import conda, processes
from pytest_spurconform._base.errors import HarnessError

_ANSWER_SECONDS = 20
_BROKEN_TRANSFER = re.compile(r"unexpected EOF|connection reset|TLS handshake timeout|status:? 50[0234]")


class Image(NamedTuple):
    id: str
    stored_as: str  # Podman keeps what it builds under `localhost/`
    platform: str
    user: str


@functools.cache
def name() -> str:
    chosen = os.environ.get("KIND_EXPERIMENTAL_PROVIDER")
    problems = []
    for program in filter(shutil.which, [chosen] if chosen else ["docker", "podman"]):
        try:
            # kind's own test. Podman installs a `docker` too, which refuses what kind asks of Docker.
            if program == "docker" and not _ask(program, "-v").startswith("Docker version"):
                problems.append(f"{shutil.which(program)} is another engine under Docker's name")
                continue
            _ask(program, "ps", "--quiet")
        except processes.CommandFailed as failure:
            problems.append(str(failure))
        else:
            return program
    absent = (
        f"KIND_EXPERIMENTAL_PROVIDER names {chosen}, which is not"
        if chosen
        else "neither docker nor podman is"
    )
    found = "\n".join(problems) or f"{absent} on PATH"
    raise HarnessError(
        f"kind needs a container engine, and none works: {found}\nInstall or start Docker or Podman{_or_local()}."
    )


def _ask(*argv: str) -> str:
    return processes.run(argv, timeout=_ANSWER_SECONDS)


def _or_local() -> str:
    return ", or use --spur-cluster local, which needs none" if conda.is_supported() else ""


def run(*arguments: str) -> str:
    return processes.run([name(), *arguments])


def full_name(image: str) -> str:
    """The name as a kubelet reads it. Podman has no default registry, and would ask for one on a terminal."""
    first, slash, rest = image.partition("/")
    has_registry = slash and (first == "localhost" or "." in first or ":" in first)
    registry, path = (first, rest) if has_registry else ("docker.io", image)
    if registry == "docker.io" and "/" not in path:
        path = f"library/{path}"
    return f"{registry}/{_with_tag(path)}"


def _with_tag(image: str) -> str:
    return image if ":" in image.rpartition("/")[2] else f"{image}:latest"


def inspect(image: str) -> Image | None:
    """None if the engine lacks the image."""
    try:
        facts = json.loads(run("image", "inspect", image))[0]
    except processes.CommandFailed:
        return None
    built_by_podman = f"localhost/{_with_tag(image)}"
    tags = facts.get("RepoTags") or []
    is_renamed = built_by_podman in tags and name() == "podman"
    return Image(
        id=f"sha256:{facts['Id'].removeprefix('sha256:')}",
        stored_as=built_by_podman if is_renamed else image,
        platform="/".join(facts[part] for part in ("Os", "Architecture", "Variant") if facts.get(part)),
        user=(facts.get("Config") or {}).get("User") or "",
    )


def image_id(image: str) -> str | None:
    found = inspect(image)
    return found.id if found else None


def image_user(image: str) -> int | None:
    """The number of the user that an image runs as: 0 if it gives none, None if the engine lacks the image."""
    found = inspect(image)
    if not found:
        return None
    user = found.user.partition(":")[0]
    return int(user) if user.isdecimal() else 0


def ensure_image(image: str, option: str) -> None:
    if image_id(image):
        return
    print(f"Pulling {image}", file=sys.stderr)
    try:
        _pull(full_name(image))
    except processes.CommandFailed as failure:
        raise HarnessError(
            f"cannot pull {image}:\n{processes.last_lines(failure.output, 4)}\nCheck the name and the network, "
            f"or name another with {option}. With no registry in reach, see `spurconform images --air-gapped`."
        ) from failure


@tenacity.retry(
    retry=tenacity.retry_if_exception(lambda error: bool(_BROKEN_TRANSFER.search(str(error)))),
    stop=tenacity.stop_after_attempt(4),
    wait=tenacity.wait_incrementing(start=0, increment=2),
    reraise=True,
)
def _pull(image: str) -> None:
    run("pull", "--quiet", image)


def check_privileged(image: str) -> None:
    try:
        run("run", "--rm", "--privileged", "--network=none", "--entrypoint=true", image)
    except processes.CommandFailed as failure:
        raise HarnessError(
            f"{name()} cannot run a privileged container, which a kind node is:\n"
            f"{processes.last_lines(failure.output, 4)}\n"
            f"Use an engine that allows --privileged{_or_local()}."
        ) from failure
