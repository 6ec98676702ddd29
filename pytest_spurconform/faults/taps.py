"""`component.api` and `component.grpc`: read a component's traffic, and inject faults into it."""

from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import Any, TypeVar, Unpack, get_args

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.faults import rules
from pytest_spurconform.faults.matching import (
    ApiMatch,
    ApiRuleOptions,
    EventMatch,
    EventRuleOptions,
    EventType,
    FieldValue,
    GrpcCode,
    ObjectMatch,
    listed,
    require_known,
)
from pytest_spurconform.faults.proxies import Proxies
from pytest_spurconform.faults.rulebook import Rulebook
from pytest_spurconform.faults.rules import Aim, Rule
from pytest_spurconform.history import probe_reads
from pytest_spurconform.history.records import ApiCall, Json, RpcCall, Verb, WatchEvent
from pytest_spurconform.protocol import Contract
from pytest_spurconform.proxy.interceptor import matches
from pytest_spurconform.proxy.request_facts import version_number

Traffic = TypeVar("Traffic", ApiCall, RpcCall, WatchEvent)


class Tap:
    """The traffic of one replica, or of all. `rulebook` gives that of the trial under way."""

    def __init__(self, proxies: Proxies, replica: str | None, rulebook: Callable[[], Rulebook]) -> None:
        self._proxies = proxies
        self._replica = replica
        self._rulebook = rulebook

    def recorded(self, kind: type[Traffic], since: float | None) -> list[Traffic]:
        self._proxies.flush(self._replica)
        return [
            record
            for record in self._rulebook().history.of(kind, since)
            if record.component == self._proxies.component and self._replica in (None, record.replica)
        ]

    def open_api_calls(self) -> list[ApiCall]:
        self._proxies.flush(self._replica)
        probe_reads.note("history")
        calls = [call for link in self._proxies.links(self._replica) for call in link.open_calls]
        return [call for call in calls if isinstance(call, ApiCall)]

    def add(
        self,
        kind: type[Rule],
        stage: str,
        match: Json,
        answer: Json | None = None,
        times: int | None = None,
        skip: int = 0,
        must_fire: bool = True,
        after: int | None = None,
    ) -> Rule:
        rulebook = self._rulebook()
        aim = Aim(self._proxies, self._replica, match, stage, times, skip, after)
        return rulebook.add(kind(aim, rulebook.waiter, answer or {}), must_fire=must_fire)


def _stage(reply: bool) -> str:
    return "reply" if reply else "request"


def _delay(seconds: float) -> Json:
    if not (isinstance(seconds, int | float) and seconds > 0):
        raise HarnessError(f"a delay is a number of seconds above zero, not {seconds!r}")
    return {"seconds": seconds}


class ApiTap:
    """Requests to the API server. With `reply=True` a fault acts on the answer, after the request took effect."""

    def __init__(self, tap: Tap) -> None:
        self._tap = tap

    def calls(self, *, since: float | None = None, **match: Unpack[ApiMatch]) -> list[ApiCall]:
        """The matching calls of this test, or those from `since` on, as `deployment.now()` gave it."""
        wanted = _api_match(match)
        return [call for call in self._tap.recorded(ApiCall, since) if matches(wanted, call.facts)]

    def events(self, *, since: float | None = None, **match: Unpack[EventMatch]) -> list[WatchEvent]:
        """The matching watch events of this test."""
        require_known("field of a watch event", list(match), [*EventMatch.__annotations__, "time"])
        wanted = {key: listed(value) for key, value in match.items()}
        return [event for event in self._tap.recorded(WatchEvent, since) if matches(wanted, vars(event))]

    def watches(self, **match: Unpack[ObjectMatch]) -> list[ApiCall]:
        """The matching watches that are open now."""
        wanted = _api_match({"verb": "watch", **match})
        return [
            call for call in self._tap.open_api_calls() if call.code == 200 and matches(wanted, call.facts)
        ]

    def fail(
        self,
        code: int = 500,
        message: str = "",
        *,
        reply: bool = False,
        details: Mapping[str, Any] | None = None,
        retry_after: int | None = None,
        **options: Unpack[ApiRuleOptions],
    ) -> Rule:
        """Answers with a Status of that HTTP code. Its `details` name the requested object unless given.

        With `retry_after`, in seconds, it has that header, as the API server's own 429 does.
        """
        if code not in list(HTTPStatus) or code < 400:
            raise HarnessError(f"{code!r} is not an HTTP error code; use one such as 404, 429 or 500")
        answer = {"code": code, "message": message or HTTPStatus(code).phrase, "details": details}
        answer["retry_after"] = retry_after
        return self._add(rules.Fail, _stage(reply), options, answer)

    def hold(self, *, reply: bool = False, **options: Unpack[ApiRuleOptions]) -> Rule:
        """Keeps matching traffic waiting until the rule's `release()` or `drop()`."""
        return self._add(rules.Hold, _stage(reply), options)

    def delay(self, seconds: float, *, reply: bool = False, **options: Unpack[ApiRuleOptions]) -> Rule:
        """Keeps each matching request, or its reply, waiting for that long."""
        return self._add(rules.Delay, _stage(reply), options, _delay(seconds))

    def stale(self, version: str, *, resource: str, must_fire: bool = True) -> Rule:
        """Answers the lists that allow stale data as of that resourceVersion. Lifting it lets them catch up."""
        if not version_number(str(version)):
            raise HarnessError(f"{version!r} is not a resourceVersion; take one from an object's metadata")
        match = _api_match({"verb": "list", "resource": resource}) | {"allows_stale": True}
        return self._tap.add(rules.Stale, "request", match, {"version": str(version)}, must_fire=must_fire)

    def drop(self, *, reply: bool = False, **options: Unpack[ApiRuleOptions]) -> Rule:
        """Loses matching traffic; the caller sees a broken connection."""
        return self._add(rules.Drop, _stage(reply), options)

    def cut(self, **options: Unpack[ApiRuleOptions]) -> Rule:
        """Breaks matching connections, and each new one, until lifted."""
        return self._add(rules.Cut, "request", options)

    def drop_events(self, **options: Unpack[EventRuleOptions]) -> Rule:
        """Withholds watch events silently; the watch stays healthy."""
        return self._withhold(rules.DropEvents, options)

    def gap(self, **options: Unpack[EventRuleOptions]) -> Rule:
        """Withholds watch events. Lifting it expires the resource's watches with 410."""
        return self._withhold(rules.Gap, options)

    def freeze(self, **options: Unpack[EventRuleOptions]) -> Rule:
        """Stalls watches at their next matching event. Lifting it lets them catch up."""
        return self._add(rules.Freeze, "event", options)

    def _withhold(self, kind: type[Rule], options: EventRuleOptions) -> Rule:
        events = listed(options.get("event", get_args(EventType)))
        require_known("watch event", events, get_args(EventType))
        return self._add(kind, "event", {**options, "event": events})

    def _add(
        self, kind: type[Rule], stage: str, options: Mapping[str, Any], answer: Json | None = None
    ) -> Rule:
        match = dict(options)
        counts = {key: match.pop(key) for key in ("times", "skip", "must_fire", "after") if key in match}
        return self._tap.add(kind, stage, _api_match(match, "containing", "scope"), answer, **counts)


def _api_match(match: Mapping[str, Any], *more: str) -> Json:
    require_known("thing to match on", list(match), [*ApiMatch.__annotations__, "event", *more])
    require_known("verb", match.get("verb", []), get_args(Verb))
    return {"wire": "api"} | {key: _on_the_wire(value) for key, value in match.items()}


def _on_the_wire(value: Any) -> Any:
    return listed(value) if isinstance(value, tuple | set | frozenset) else value


class GrpcTap:
    """Unary gRPC calls, by method, by `route`, and by the request's top-level scalar fields."""

    def __init__(self, tap: Tap, contract: Contract | None) -> None:
        self._tap = tap
        self._methods = list(contract.methods.values()) if contract else []

    def calls(
        self, *methods: str, since: float | None = None, route: str | None = None, **fields: FieldValue
    ) -> list[RpcCall]:
        """The matching calls of this test, or those from `since` on, as `deployment.now()` gave it."""
        wanted = self._match(methods, route, fields)
        return [
            call for call in self._tap.recorded(RpcCall, since) if matches(wanted, call.facts | call.fields)
        ]

    def fail(
        self,
        *methods: str,
        code: GrpcCode,
        message: str = "injected",
        reply: bool = False,
        route: str | None = None,
        times: int | None = None,
        skip: int = 0,
        must_fire: bool = True,
        **fields: FieldValue,
    ) -> Rule:
        """Answers with that gRPC status."""
        require_known("gRPC code", code, get_args(GrpcCode))
        match = self._match(methods, route, fields)
        answer = {"code": code, "message": message}
        return self._tap.add(rules.Fail, _stage(reply), match, answer, times, skip, must_fire)

    def hold(
        self,
        *methods: str,
        reply: bool = False,
        route: str | None = None,
        times: int | None = None,
        skip: int = 0,
        must_fire: bool = True,
        **fields: FieldValue,
    ) -> Rule:
        """Keeps matching calls waiting until the rule's `release()` or `drop()`."""
        match = self._match(methods, route, fields)
        return self._tap.add(rules.Hold, _stage(reply), match, None, times, skip, must_fire)

    def delay(
        self,
        *methods: str,
        seconds: float,
        reply: bool = False,
        route: str | None = None,
        times: int | None = None,
        skip: int = 0,
        must_fire: bool = True,
        **fields: FieldValue,
    ) -> Rule:
        """Keeps each matching call, or its reply, waiting for that long."""
        match = self._match(methods, route, fields)
        return self._tap.add(rules.Delay, _stage(reply), match, _delay(seconds), times, skip, must_fire)

    def drop(
        self,
        *methods: str,
        reply: bool = False,
        route: str | None = None,
        times: int | None = None,
        skip: int = 0,
        must_fire: bool = True,
        **fields: FieldValue,
    ) -> Rule:
        """Loses matching calls; the caller sees UNAVAILABLE."""
        match = self._match(methods, route, fields)
        return self._tap.add(rules.Drop, _stage(reply), match, None, times, skip, must_fire)

    def rewrite(
        self,
        *methods: str,
        to: Mapping[str, Any],
        route: str | None = None,
        times: int | None = None,
        skip: int = 0,
        **fields: FieldValue,
    ) -> Rule:
        """Changes request fields on their way. It is plumbing, not a fault, and need not fire."""
        match = self._match(methods, route, fields)
        return self._tap.add(rules.Rewrite, "request", match, dict(to), times, skip, must_fire=False)

    def _match(self, methods: tuple[str, ...], route: str | None, fields: Mapping[str, FieldValue]) -> Json:
        require_known("gRPC method", methods, [method.name for method in self._methods])
        requests = [method.request for method in self._methods if not methods or method.name in methods]
        known_fields = [field.name for request in requests for field in request.DESCRIPTOR.fields]
        require_known("request field", list(fields), known_fields)
        match: Json = {"wire": "grpc"}
        if methods:
            match["method"] = methods[0] if len(methods) == 1 else list(methods)
        if route:
            match["route"] = route
        return match | {f"request.{name}": _on_the_wire(value) for name, value in fields.items()}
