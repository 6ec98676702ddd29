"""Whether a wait's probe reads the history, which can wake it, or something else, which must be asked again."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Literal

Source = Literal["history", "outside"]
_sources: ContextVar[set[Source] | None] = ContextVar("sources", default=None)


def note(source: Source) -> None:
    sources = _sources.get()
    if sources is not None:
        sources.add(source)


@contextlib.contextmanager
def tracked() -> Iterator[set[Source]]:
    """Gathers what is read inside the block. A probe's own wait counts for that probe too."""
    sources: set[Source] = set()
    token = _sources.set(sources)
    try:
        yield sources
    finally:
        _sources.reset(token)
        for source in sources:
            note(source)
