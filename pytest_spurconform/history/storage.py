"""A history as text, one record a line, so that an oracle can be tried on it with no cluster."""

import json

from pytest_spurconform.history import records
from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import Record, RpcCall


def dumps(history: History) -> str:
    """Nothing is redacted. Of a gRPC call's messages, only the request's scalar fields are kept."""
    lines = []
    for record in sorted({*history.of(Record), *history.spans(records.Span)}, key=lambda record: record.time):
        messages = {"request": None, "reply": None} if isinstance(record, RpcCall) else {}
        lines.append(json.dumps({type(record).__name__: vars(record) | messages}))
    return "".join(f"{line}\n" for line in lines)


def loads(text: str) -> History:
    history = History()
    for line in text.splitlines():
        [(kind, fields)] = json.loads(line).items()
        history.append(getattr(records, kind)(**fields), wire_bytes=len(line))
    return history
