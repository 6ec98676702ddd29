"""`component.api` and `component.grpc`: read a component's traffic, and inject faults into it."""

from collections.abc import Iterable, Mapping, Sequence
from http import HTTPStatus
from typing import Any

from pytest_spurconform._base.errors import HarnessError, unknown
from pytest_spurconform.faults.rules import Rule, Rulebook
from pytest_spurconform.history.records import Call, WatchEvent
from pytest_spurconform.protocol import Protocol
from pytest_spurconform.proxy.interceptor import matches

_API_FACTS = ("verb", "group", "resource", "subresource", "namespace", "name", "relist")
_VERBS = ("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection")
_CHANGES = ("ADDED", "MODIFIED", "DELETED")
_GRPC_CODES = (
    "CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS PERMISSION_DENIED "
    "RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE UNIMPLEMENTED INTERNAL UNAVAILABLE DATA_LOSS "
    "UNAUTHENTICATED"
)


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _check(what: str, values: Any, known: Sequence[str]) -> None:
    for value in _listed(values):
        if value not in known:
            raise unknown(what, str(value), known)


class _Tap:
    """Every method takes what to match as keywords, and a list allows any of its values.

    A fault also takes `times` (per replica), `skip` (matches to let by first), and `must_fire=False` for one
    that only steers the test. `reply=True` acts on the answer, after the request has taken effect.
    """

    def __init__(self, book: Rulebook, replica: str | None) -> None:
        self._book, self._replica = book, replica

    def _match(self, *names: Any, **facts: Any) -> dict[str, Any]:
        raise NotImplementedError

    def calls(self, *names: Any, since: float | None = None, **facts: Any) -> list[Call]:
        """The matching calls of this test, or those from `since` on, as `deployment.now()` gave it."""
        match = self._match(*names, **facts)
        return [
            call
            for call in self._own(self._book.recording.calls, since)
            if matches(match, call.facts | call.fields)
        ]

    def hold(self, *names: Any, reply: bool = False, **match: Any) -> Rule:
        """Keeps matching traffic waiting until the rule's `release()` or `drop()`."""
        return self._add("holds", "hold", "reply" if reply else "request", {}, *names, **match)

    def drop(self, *names: Any, reply: bool = False, **match: Any) -> Rule:
        """Loses matching traffic; the caller sees a broken connection."""
        return self._add("loses", "drop", "reply" if reply else "request", {}, *names, **match)

    def _own(self, recorded: Iterable[Any], since: float | None) -> list[Any]:
        """`recorded` is read only once the proxies have reported all traffic so far."""
        self._book.flush(self._replica)
        start = self._book.judge.started if since is None else since
        return [
            seen for seen in list(recorded) if seen.time >= start and self._replica in (None, seen.replica)
        ]

    def _add(
        self,
        doing: str,
        action: str,
        stage: str,
        answer: dict[str, Any],
        /,
        *names: Any,
        times: int | None = None,
        skip: int = 0,
        must_fire: bool = True,
        **facts: Any,
    ) -> Rule:
        if not (
            isinstance(skip, int) and skip >= 0 and (times is None or (isinstance(times, int) and times > 0))
        ):
            raise HarnessError(
                f"`times` counts from 1 and `skip` from 0, but they are {times!r} and {skip!r}"
            )
        match = self._match(*names, **facts)
        about = " ".join(
            f"{key.removeprefix('request.')}={value}" for key, value in match.items() if key != "wire"
        )
        noun = {"request": "requests", "reply": "replies", "event": "watch events"}[stage]
        who = self._replica or self._book.component
        description = f"the proxy of {who} {doing} {noun}{f' with {about}' if about else ''}"
        spec = {
            "action": action,
            "stage": stage,
            "match": match,
            "times": times,
            "skip": skip,
            "answer": answer,
        }
        return self._book.add(Rule(self._book, description, self._replica, **spec), must_fire=must_fire)


class ApiTap(_Tap):
    """Matches on verb, group, resource, subresource, namespace and name."""

    def _match(self, *names: Any, **facts: Any) -> dict[str, Any]:
        if names:
            raise HarnessError(f"name what {names[0]!r} matches, as in verb=... or resource=...")
        _check("thing to match on", list(facts), [*_API_FACTS, "event"])
        _check("verb", facts.get("verb", []), _VERBS)
        return {"wire": "api"} | {key: list(v) if isinstance(v, tuple) else v for key, v in facts.items()}

    def events(self, *, since: float | None = None, **facts: Any) -> list[WatchEvent]:
        """The watch events of this test whose fields equal `facts`."""
        _check("field of a watch event", list(facts), list(WatchEvent.__annotations__))
        return [seen for seen in self._own(self._book.recording.events, since) if matches(facts, vars(seen))]

    def watches(self, **facts: Any) -> list[Call]:
        """The matching watches that are open now."""
        match = self._match(verb="watch", **facts)
        calls = (call for link in list(self._book.links.values()) if link.alive for call in link.open_calls)
        return [call for call in self._own(calls, 0) if call.code == 200 and matches(match, call.facts)]

    def fail(
        self,
        code: int = 500,
        message: str = "",
        *,
        reply: bool = False,
        details: Mapping[str, Any] | None = None,
        **match: Any,
    ) -> Rule:
        """Answers with a Status of that HTTP code. Its `details` name the requested object unless given."""
        if code not in list(HTTPStatus) or code < 400:
            raise HarnessError(f"{code!r} is not an HTTP error code; use one such as 404, 429 or 500")
        answer = {"code": code, "message": message or HTTPStatus(code).phrase, "details": details}
        return self._add(f"answers {code} to", "fail", "reply" if reply else "request", answer, **match)

    def cut(self, **match: Any) -> Rule:
        """Breaks matching connections, and each new one, until lifted."""
        return self._add("cuts off", "cut", "request", {}, **match)

    def drop_events(self, *, event: str | Sequence[str] = _CHANGES, **match: Any) -> Rule:
        """Withholds watch events silently; the watch stays healthy."""
        _check("watch event", event, _CHANGES)
        return self._add("withholds", "drop", "event", {}, event=_listed(event), **match)

    def gap(self, **match: Any) -> Rule:
        """Withholds watch events. Lifting it expires the resource's watches with 410."""
        rule = self.drop_events(**match)
        rule.expires_watches = True
        return rule

    def freeze(self, **match: Any) -> Rule:
        """Stalls watches at their next matching event. Lifting it lets them catch up."""
        return self._add("stalls", "hold", "event", {}, **match)


class GrpcTap(_Tap):
    """Matches on the method (first, by position), `route`, and the request's top-level scalar fields."""

    def __init__(self, book: Rulebook, replica: str | None, contract: Protocol | None) -> None:
        super().__init__(book, replica)
        self._methods = list(contract.methods.values()) if contract else []

    def _match(self, *names: Any, route: str | None = None, **fields: Any) -> dict[str, Any]:
        _check("gRPC method", names, [method.name for method in self._methods])
        requests = [method.request for method in self._methods if not names or method.name in names]
        _check(
            "request field", list(fields), [field.name for one in requests for field in one.DESCRIPTOR.fields]
        )
        named = {"method": names[0] if len(names) == 1 else list(names), "route": route}
        wanted = {f"request.{name}": value for name, value in fields.items()}
        return {"wire": "grpc"} | {key: value for key, value in named.items() if value} | wanted

    def fail(
        self, *names: str, code: str, message: str = "injected", reply: bool = False, **match: Any
    ) -> Rule:
        """Answers with that gRPC status, such as `UNAVAILABLE`."""
        _check("gRPC code", code, _GRPC_CODES.split())
        answer = {"code": code, "message": message}
        return self._add(
            f"answers {code} to", "fail", "reply" if reply else "request", answer, *names, **match
        )

    def rewrite(self, *names: str, to: dict[str, Any], **match: Any) -> Rule:
        """Changes request fields on their way. It is plumbing, not a fault."""
        return self._add("rewrites", "rewrite", "request", to, *names, must_fire=False, **match)
