"""What a history is made of. Every time is on the clock of `time.monotonic()`."""

from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]
Verb = Literal["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"]
WRITES: tuple[Verb, ...] = ("create", "update", "patch", "delete", "deletecollection")


@dataclass(eq=False, kw_only=True)
class Record:
    time: float


@dataclass(eq=False, kw_only=True)
class Call(Record):
    """One request of a replica. It is recorded as it begins, and filled in as it is answered."""

    component: str = ""
    replica: str
    facts: Json
    """What a rule matches on: `verb`, `resource` and so on, or a gRPC call's `route` and `method`."""
    request: Any = None
    """A gRPC call's message, or a write's JSON body unless it is a Secret or over 64 KiB."""
    reply: Any = None
    """A gRPC call's message."""
    code: int | str | None = None
    """An HTTP status or the name of a gRPC code. None until it is answered."""
    message: str = ""
    ended: float | None = None
    faulted: bool = False

    @property
    def has_succeeded(self) -> bool:
        return self.code == "OK" or (isinstance(self.code, int) and self.code < 300)

    @property
    def subject(self) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        answer = f"{self.subject} -> {self.code or 'unanswered'}"
        return f"{answer}: {self.message}" if self.message else answer


@dataclass(eq=False, kw_only=True)
class ApiCall(Call):
    """A request to the API server."""

    version_before: str = ""
    """Of a write: the resourceVersion that it named, or else the newest that the replica had been sent."""
    version_after: str = ""
    """Of a write that was accepted: the resourceVersion in the answer, unless the write ended a deletion."""
    has_created: bool = False
    """The API server made an object of it, whether or not the replica got to hear that."""
    lease_holder: str | None = None
    """Of an accepted write to a Lease: who then held it, or "" once it is released."""

    @property
    def verb(self) -> str:
        return str(self.facts["verb"])

    @property
    def resource(self) -> str:
        """The plural, as in the URL. It is empty for a path such as /version."""
        return str(self.facts.get("resource", ""))

    @property
    def namespace(self) -> str:
        return str(self.facts.get("namespace", ""))

    @property
    def name(self) -> str:
        return str(self.facts.get("name", ""))

    @property
    def is_dry_run(self) -> bool:
        return bool(self.facts.get("dry_run"))

    @property
    def changed_nothing(self) -> bool:
        """An accepted write after which the object still had the version from before."""
        return bool(self.version_after) and self.version_after == self.version_before

    @property
    def subject(self) -> str:
        parts = [self.facts.get(key) for key in ("path", "resource", "namespace", "name", "subresource")]
        return f"{self.verb} {'/'.join(filter(None, parts))}"


@dataclass(eq=False, kw_only=True)
class RpcCall(Call):
    """A unary gRPC call."""

    fields: Json = field(default_factory=dict, repr=False)
    """The request's top-level scalars, as `request.NAME`. A rule may match on these too."""

    @property
    def method(self) -> str:
        return str(self.facts["method"])

    @property
    def subject(self) -> str:
        given = [f"{key.removeprefix('request.')}={value}" for key, value in self.fields.items() if value]
        return f"{self.method}({', '.join(given)})"


@dataclass(eq=False, kw_only=True)
class WatchEvent(Record):
    """One event of a replica's watch, delivered unless `withheld`."""

    component: str = ""
    replica: str
    resource: str
    event: str  # ADDED, MODIFIED, DELETED, BOOKMARK or ERROR
    namespace: str
    name: str
    version: str  # the object's resourceVersion
    withheld: bool


@dataclass(eq=False, kw_only=True)
class Change(Record):
    """One version of an object, as a test's own watch saw it."""

    type: str  # ADDED, MODIFIED or DELETED
    object: Json
    watch: int = 0  # tells one watch's changes from another's


@dataclass(eq=False, kw_only=True)
class Observed(Change):
    """A change of any object that came into being during the trial, whoever made it."""

    resource: str  # the plural

    @property
    def kind(self) -> str:
        return str(self.object["kind"])

    @property
    def name(self) -> str:
        return str(self.object["metadata"]["name"])

    @property
    def uid(self) -> str:
        return str(self.object["metadata"]["uid"])

    @property
    def version(self) -> str:
        return str(self.object["metadata"]["resourceVersion"])


@dataclass(eq=False, kw_only=True)
class LeaseTaken(Record):
    """A test has given a Lease to a holder that is no replica."""

    namespace: str
    name: str


@dataclass(eq=False, kw_only=True)
class Output(Record):
    """What a component has logged during the trial."""

    component: str
    text: str


@dataclass(eq=False, kw_only=True)
class Restart(Record):
    """A replica's process has started again."""

    component: str
    replica: str
    is_crash: bool  # no test asked for it


@dataclass(eq=False, kw_only=True)
class Step(Record):
    """A test begins to wait for something, or to judge it."""

    text: str
    sources: tuple[str, ...] = ()
    """Of a judgement, as `file:line`: where the requirement asks for it, and where the judge is called."""


@dataclass(eq=False, kw_only=True)
class StepEnded(Record):
    """One of a scenario's waits is over. The first, whose text is "", is the scenario's start."""

    text: str
    occurrence: int = 1
    problem: str | None = None
    """What was still wrong when it gave up."""
    waited: str = ""
    """For how long it was ready to wait, and which timings say so."""
    late_seconds: float = 0
    """How long it took, if things had first settled with the step not met."""
    like: str | None = None
    """The scenario whose baselines the state must now be like."""


@dataclass(eq=False, kw_only=True)
class Promise(Record):
    """From now on, the build must leave alone the children that there are."""

    against: Literal["replacing", "rolling", "changing", "working", "remaking", "nothing"]


@dataclass(eq=False, kw_only=True)
class Fault(Record):
    """A test injects a fault."""

    text: str
    component: str = ""  # the one that it is done to, where it has no rule or proof


@dataclass(eq=False, kw_only=True)
class Note(Record):
    """Anything else for the timeline, such as a test's edit of an object."""

    lane: str
    kind: str
    text: str


@dataclass(eq=False, kw_only=True)
class Span(Record):
    until: float

    @property
    def seconds(self) -> float:
        return self.until - self.time


@dataclass(eq=False, kw_only=True)
class Hole(Span):
    """Records of this time may be missing."""

    reason: str


@dataclass(eq=False, kw_only=True)
class Stall(Span):
    """Time in which the build could not do its work."""

    who: str
    cause: Literal["stalled", "starved", "down"]
    """It was stopped or did not answer; it ran, but had to wait for a processor; it had no process."""
