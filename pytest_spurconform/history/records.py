"""What the proxies saw, as tests read it."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(eq=False)
class Call:
    """One API request or gRPC call. `code` is None until it is answered."""

    replica: str
    time: float  # time.monotonic()
    facts: dict[str, Any]  # API: verb, group, resource, subresource, namespace, name. gRPC: route, method
    request: Any = None  # gRPC: the messages
    reply: Any = None
    code: int | str | None = None  # an HTTP status or the name of a gRPC code
    message: str = ""
    ended: float | None = None
    faulted: bool = False
    # What a rule may also match on: the request's scalar fields.
    fields: dict[str, Any] = field(default_factory=dict, repr=False)

    def __str__(self) -> str:
        if self.facts["wire"] == "grpc":
            about = ", ".join(
                f"{key.partition('.')[2]}={value}" for key, value in self.fields.items() if value
            )
            asked = f"{self.facts['method']}({about})"
        else:
            parts = [self.facts.get(key) for key in ("path", "resource", "namespace", "name", "subresource")]
            asked = f"{self.facts['verb']} {'/'.join(filter(None, parts))}"
        answer = f"{self.code or 'unanswered'}{f': {self.message}' if self.message else ''}"
        return f"{asked} -> {answer}"


@dataclass(frozen=True)
class WatchEvent:
    """One event of a replica's watch, delivered unless `withheld`."""

    replica: str
    time: float
    resource: str
    event: str  # ADDED, MODIFIED, DELETED, BOOKMARK or ERROR
    namespace: str
    name: str
    version: str  # the object's resourceVersion
    withheld: bool
