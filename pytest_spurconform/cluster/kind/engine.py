"""The container engine: Docker, or Podman."""

import functools
import os
import shutil
import sys

from pytest_spurconform._base import processes
from pytest_spurconform._base.errors import HarnessError

_ANSWER_SECONDS = 20


@functools.cache
def name() -> str:
    chosen = os.environ.get("KIND_EXPERIMENTAL_PROVIDER")
    problems = []
    for program in filter(shutil.which, [chosen] if chosen else ["docker", "podman"]):
        try:
            processes.run([program, "ps", "--quiet"], timeout=_ANSWER_SECONDS)
        except processes.CommandFailed as failure:
            problems.append(str(failure))
        else:
            return program
    found = "\n".join(problems) or "neither docker nor podman is on PATH"
    raise HarnessError(
        f"kind needs a container engine, and none works: {found}\n"
        "Install or start Docker or Podman, or use --spur-cluster local, which needs none."
    )


def run(*arguments: str) -> str:
    return processes.run([name(), *arguments])


def image_id(image: str) -> str | None:
    try:
        return run("image", "inspect", "--format={{.Id}}", image).strip()
    except processes.CommandFailed:
        return None


def image_user(image: str) -> int | None:
    """The number of the user that an image runs as: 0 if it gives none, None if the engine lacks the image."""
    try:
        user = run("image", "inspect", "--format={{.Config.User}}", image).strip().partition(":")[0]
    except processes.CommandFailed:
        return None
    return int(user) if user.isdecimal() else 0


def ensure_image(image: str, option: str) -> None:
    if image_id(image):
        return
    print(f"Pulling {image}", file=sys.stderr)
    try:
        run("pull", "--quiet", image)
    except processes.CommandFailed as failure:
        raise HarnessError(
            f"cannot pull {image}:\n{processes.last_lines(failure.output, 4)}\nCheck the name and the network, "
            f"or name another with {option}. With no registry in reach, see `spurconform images --air-gapped`."
        ) from failure


def check_privileged(image: str) -> None:
    try:
        run("run", "--rm", "--privileged", "--network=none", "--entrypoint=true", image)
    except processes.CommandFailed as failure:
        raise HarnessError(
            f"{name()} cannot run a privileged container, which a kind node is:\n"
            f"{processes.last_lines(failure.output, 4)}\n"
            "Use an engine that allows --privileged, or use --spur-cluster local, which needs none."
        ) from failure
