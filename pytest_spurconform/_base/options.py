"""The --spur- options, declared once for pytest and for the `spurconform` command."""

import argparse
import re
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from pytest_spurconform._base import editions, shards

DEFAULT_VERSION = "1.34"


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value


def kubernetes_version(text: str) -> str:
    if not re.fullmatch(r"v?\d+\.\d+(\.\d+)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a Kubernetes version such as 1.34 or 1.34.3")
    return text.removeprefix("v")


def _edition(text: str) -> int:
    try:
        return editions.parse(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def _count(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,3}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to 9999")
    return int(text)


def _option(metavar: str, help: str, **more: Any) -> dict[str, Any]:
    return {"metavar": metavar, "help": help, **more}


_DECLARED: dict[str, dict[str, Any]] = {
    "target": _option(
        "NAME_OR_FILE", "what to test: a preset or a file (default: ./target.yaml, or else reference)"
    ),
    "var": _option("NAME=VALUE", "fill a variable of the target; repeats", action="append", type=_assignment),
    "cluster": _option(
        "KIND", "local, kind, pytest-kind or existing", choices=["local", "kind", "pytest-kind", "existing"]
    ),
    "k8s": _option(
        "VERSION", f"the Kubernetes version (default: {DEFAULT_VERSION})", type=kubernetes_version
    ),
    "bin-dir": _option("DIR", "local: your own etcd and kube-* programs", type=Path),
    "node-image": _option("IMAGE", "kind: the node image, in place of the version's own"),
    "kind-config": _option("FILE", "kind: your own cluster config", type=Path),
    "base-image": _option("IMAGE", "the Python image under the reference and the proxy"),
    "image-repo": _option("NAME", "the repository of those images, for a cluster that must pull them"),
    "kubeconfig": _option("FILE", "existing: the kubeconfig", type=Path),
    "context": _option("NAME", "existing: the context in it"),
    "profile": _option("NAME", "run only this profile; repeats", action="append"),
    "only": _option("ID", "run only this requirement; repeats", action="append"),
    "shard": _option(
        "I/N", "run only the I-th of N parts; `spurconform report` merges them", type=shards.parse
    ),
    "edition": _option(
        "N", f"the set of requirements (default: {editions.NEWEST}, the newest)", type=_edition
    ),
    "try-unclaimed": {
        "help": "also try the features that the target does not claim; the verdict stays as it is",
        "action": "store_true",
    },
    "seed": _option("N", "operator: try more generated edits, chosen at random from this seed", type=int),
    "copies": _option("N", "operator: put faults into at most N copies of the samples at once", type=_count),
    "mutant": _option("NAME", "seed a fault into the reference"),
    "timing": _option("[PROFILE.]NAME=TIME", "set a timing; repeats", action="append", type=_assignment),
    "timing-scale": _option("FACTOR", "stretch deadlines and windows, for a slow machine", type=float),
    "report": _option("DIR", "where the report goes (default: spurconform-report)", type=Path),
    "keep": {"help": "keep the cluster for a look and for the next run", "action": "store_true"},
    "sweep": {"help": "search the scenarios for faults, in place of running tests", "action": "store_true"},
    "budget": _option("TIME", "sweep: start no more plans of a scenario after this long (default: no limit)"),
    "resume": {"help": "sweep: go on from where the report folder's sweep stopped", "action": "store_true"},
    "plan": _option("FILE_OR_DIR", "replay only saved plans; repeats", action="append", type=Path),
    "strict": {"help": "sweep: fail if the budget left a plan out", "action": "store_true"},
    "command": _option("COMMAND", "sweep: the scenario is this end-to-end test, with KUBECONFIG set"),
}
_DO_NOT_CHANGE_A_VERDICT = (
    "profile",
    "only",
    "shard",
    "try-unclaimed",
    "report",
    "sweep",
    "budget",
    "resume",
    "plan",
    "strict",
)


def declare(add: Callable[..., object], *only: str, without: tuple[str, ...] = ()) -> None:
    for name in only or [name for name in _DECLARED if name not in without]:
        add(f"--spur-{name}", **_DECLARED[name])


def takes_a_value(argument: str) -> bool:
    return argument.startswith("--spur-") and "metavar" in _DECLARED.get(argument.removeprefix("--spur-"), {})


@dataclass
class Options:
    target: str | None = None
    var: list[tuple[str, str]] = field(default_factory=list)
    cluster: str | None = None
    k8s: str | None = None
    bin_dir: Path | None = None
    node_image: str | None = None
    kind_config: Path | None = None
    base_image: str | None = None
    image_repo: str | None = None
    kubeconfig: Path | None = None
    context: str | None = None
    profile: list[str] = field(default_factory=list)
    only: list[str] = field(default_factory=list)
    shard: shards.Shard | None = None
    edition: int | None = None
    try_unclaimed: bool = False
    seed: int | None = None
    copies: int | None = None
    mutant: str | None = None
    timing: list[tuple[str, str]] = field(default_factory=list)
    timing_scale: float | None = None
    report: Path | None = None
    keep: bool = False
    sweep: bool = False
    budget: str | None = None
    resume: bool = False
    plan: list[Path] = field(default_factory=list)
    strict: bool = False
    command: str | None = None

    @property
    def version(self) -> str:
        return self.k8s or DEFAULT_VERSION

    @property
    def report_folder(self) -> Path:
        # A replay leaves the report of the sweep that saved its plan.
        return self.report or Path("spurconform-report/replay" if self.plan else "spurconform-report")

    @property
    def is_sweep(self) -> bool:
        is_replay = self.plan and not self.only  # with a requirement, its run replays the plans
        return bool(self.sweep or is_replay or self.resume or self.budget) or self.command is not None

    @classmethod
    def parsed(cls, namespace: argparse.Namespace) -> Self:
        given = {option.name: getattr(namespace, f"spur_{option.name}", None) for option in fields(cls)}
        return cls(**{name: value for name, value in given.items() if value is not None})

    def arguments(self) -> list[str]:
        """The options that set up the same run again, without its selection and its report."""
        found = []
        for name in (name for name in _DECLARED if name not in _DO_NOT_CHANGE_A_VERDICT):
            value = getattr(self, name.replace("-", "_"))
            given = value if isinstance(value, list) else [value]
            for one in (one for one in given if one is not False and one not in (None, "", ())):
                text = "=".join(one) if isinstance(one, tuple) else one
                found.append(f"--spur-{name}" if one is True else f"--spur-{name}={text}")
        return found
