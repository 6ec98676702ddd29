"""All that a process needs to use a cluster that another may have started."""

import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from pytest_spurconform._base import processes
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster import kubeconfig

# Every object that we make carries this label, with its profile as the value.
OWNER = "spurconform.io/owner"
# For Kubernetes' controllers and scheduler on `local`. Their own limits would queue scenarios that run at once.
CLIENT_FLAGS = {"leader-elect": "false", "secure-port": 0, "kube-api-qps": 2000, "kube-api-burst": 4000}


@dataclass
class ClusterInfo:
    kind: str  # a value of --spur-cluster; other layers ask the properties below
    kubeconfig: str
    folder: str  # locks and logs, shared by the processes that use the cluster
    context: str | None = None
    is_disposable: bool = False  # it ends with the run that started it
    name: str = ""  # kind: the cluster's name
    binaries: str = ""  # local: the folder of the control plane's programs
    kind_program: str = ""  # the `kind` that made the cluster
    pids: dict[str, tuple[int, str | None]] = field(default_factory=dict)  # local: id and birth by program
    images: dict[str, str] = field(default_factory=dict)  # elsewhere: our images, by Dockerfile target

    def __post_init__(self) -> None:
        self._alive_until = 0.0

    @property
    def runs_containers(self) -> bool:
        """Whether real kubelets run the pods, and so Services can be reached."""
        return self.kind != "local"

    @property
    def belongs_to_user(self) -> bool:
        """Whether others may live in it, so that nothing of ours can stay."""
        return self.kind in ("existing", "pytest-kind")

    @property
    def can_load_images(self) -> bool:
        return self.kind in ("kind", "pytest-kind")

    def write_kubeconfig(self, folder: Path) -> Path:
        """A kubeconfig whose only context, and so its current one, is the run's."""
        path = folder / "kubeconfig"
        path.touch(0o600)
        path.write_text(kubeconfig.only_context(Path(self.kubeconfig), self.context))
        return path

    def check_processes(self) -> None:
        if time.monotonic() < self._alive_until:  # every request and every poll asks
            return
        for program, (pid, birth) in self.pids.items():
            if birth is None or processes.birth(pid) != birth:
                log = Path(self.folder, f"{program}.log")
                said = log.read_text(errors="replace") if log.exists() else ""
                raise HarnessError(f"the cluster's {program} has died:\n{processes.last_lines(said, 8)}")
        self._alive_until = time.monotonic() + 0.2

    def save(self) -> None:
        Path(self.folder, "cluster.json").write_text(self.dumps())

    @classmethod
    def saved_in(cls, folder: Path) -> Self | None:
        try:
            return cls.loads((folder / "cluster.json").read_text())
        except (OSError, ValueError):
            return None

    def dumps(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def loads(cls, text: str) -> Self:
        return cls(**json.loads(text))
