"""What the components have written."""

from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import WRITES, ApiCall


def writes_in(history: History, since: float | None = None) -> list[ApiCall]:
    """Each write that was sent, whatever the answer. A dry run stores nothing, and is none."""
    return [call for call in history.of(ApiCall, since) if call.verb in WRITES and not call.is_dry_run]


def versions_written(history: History) -> set[str]:
    """The resourceVersions that came of those writes."""
    return {call.version_after for call in writes_in(history) if not call.changed_nothing}
