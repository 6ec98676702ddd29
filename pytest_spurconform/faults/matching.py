"""The keywords that say which traffic a rule or a query is about. A list allows any of its values."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypedDict

from pytest_spurconform._base.errors import unknown
from pytest_spurconform.history.records import Verb

Names = str | Sequence[str]
EventType = Literal["ADDED", "MODIFIED", "DELETED"]
GrpcCode = Literal[
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
]
Scalar = str | int | float
FieldValue = Scalar | Sequence[Scalar]


class ObjectMatch(TypedDict, total=False):
    group: Names
    """As in the URL. The core group is ""."""
    resource: Names
    """The plural, as in the URL: "configmaps"."""
    subresource: Names
    namespace: Names
    name: Names
    """A create has it in its body, and a watch event in its object."""
    relist: bool
    """A list, or a watch that begins with every object."""


class ApiMatch(ObjectMatch, total=False):
    verb: Verb | Sequence[Verb]


class ApiRuleOptions(ApiMatch, total=False):
    containing: Names
    """Text in the body of the request, or of the watch event."""
    scope: str
    """Text in the namespace or the name."""
    after: int
    """The `id` of a rule. This one acts only once that has fired."""
    times: int | None
    """How often it fires, on each replica. By default until it is lifted."""
    skip: int
    """How many matches it lets by first."""
    must_fire: bool
    """False for a rule that only steers the test. Any other that never fires makes the test an error."""


class EventRuleOptions(ApiRuleOptions, total=False):
    event: EventType | Sequence[EventType]


class EventMatch(TypedDict, total=False):
    replica: Names
    resource: Names
    event: Names
    namespace: Names
    name: Names
    version: Names
    withheld: bool


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | set | frozenset) else [value]


def require_known(what: str, values: Any, known: Iterable[str]) -> None:
    choices = list(known)
    for value in listed(values):
        if value not in choices:
            raise unknown(what, str(value), choices)
