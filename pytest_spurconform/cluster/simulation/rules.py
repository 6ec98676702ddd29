"""What a test wants to become of simulated pods."""

import fnmatch
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self, TypedDict

from pytest_spurconform.cluster.simulation import purpose
from pytest_spurconform.history import probe_reads
from pytest_spurconform.kube.client import Json, name_of

Effect = Literal["slow", "unready", "crash", "keep_running", "exec"]


class PodRuleOptions(TypedDict, total=False):
    name: str
    """A pod's name, in which `*` stands for anything."""
    namespace: str
    labels: Mapping[str, str]
    unlike: Sequence[Json]
    """Spares these pods, and any that is made from the same template as one of them."""
    where: Callable[[Json], object]
    """Takes a pod. It runs on the kubelet's thread, so it must not wait."""
    times: int
    """How many pods it acts on, or how many commands it answers. By default all, until it is lifted."""
    must_fire: bool
    """False for a rule that only steers the test. Any other that never fires makes the test an error."""


@dataclass(frozen=True)
class Exec:
    """A command that a component ran in a simulated pod."""

    namespace: str
    pod: str
    container: str
    command: tuple[str, ...]


@dataclass(eq=False)
class PodRule:
    """It is in force until it is lifted, its `with` block ends or the test does."""

    effect: Effect
    options: PodRuleOptions
    _remove: Callable[["PodRule"], None] = field(repr=False)
    seconds: float | None = None
    exit_code: int = 0
    containing: str = ""
    stdout: str = ""
    stderr: str = ""
    pods: list[str] = field(default_factory=list, init=False)
    """The pod's name for each firing."""
    _uids: set[str] = field(default_factory=set, init=False, repr=False)

    @property
    def fired(self) -> int:
        probe_reads.note("outside")  # no record marks a firing, so a wait has to ask again
        return len(self.pods)

    def lift(self) -> None:
        self._remove(self)

    def claims(self, pod: Json) -> bool:
        """Whether it acts on the pod. Each pod counts as one firing, and so does each command."""
        uid = pod["metadata"]["uid"]
        if uid in self._uids and self.effect != "exec":
            return True
        if self.fired == self.options.get("times") or not self._selects(pod):
            return False
        self._uids.add(uid)
        self.pods.append(name_of(pod))
        return True

    def _selects(self, pod: Json) -> bool:
        metadata = pod["metadata"]
        return (
            fnmatch.fnmatchcase(name_of(pod), self.options.get("name", "*"))
            and self.options.get("namespace") in (None, metadata["namespace"])
            and self.options.get("labels", {}).items() <= metadata.get("labels", {}).items()
            and not self._spares(pod)
            and ("where" not in self.options or bool(self.options["where"](pod)))
        )

    def _spares(self, pod: Json) -> bool:
        return bool(self._spared_templates) and purpose.template_of(pod) in self._spared_templates

    @functools.cached_property
    def _spared_templates(self) -> set[str]:
        return set(map(purpose.template_of, self.options.get("unlike", [])))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.lift()
