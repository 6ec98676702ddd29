"""Reads messages and descriptions, whose wording is the build's own."""

import re
from collections.abc import Iterable


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_END_OF_CLAUSE = _any_of(r"[.;!]\s", r", (?:and|but|so|while)\b")
_TIMEOUT = _any_of("timeout")
_NO_LIMIT = _any_of(
    r"\b(indefinite|unbounded|unlimited|for ?ever|never times out)",
    r"\b(no|without( a| any)?) (time |upper )?(limit|bound|deadline|timeout)",
)
# The other patterns are for a clause about the timeout.
_DOES_NOT_APPLY = _any_of(
    r"(\b(not|never|no|neither|nor|cannot)|n['\u2019]t) (\S+ ){0,3}"
    r"(appl|affect|effect|bound|limit|cap|cover|count|includ|subject|govern|end|cut|shorten|run|start|begin)",
    r"\b(regardless|irrespective|independent|ignor|exempt|unaffected|exclud|no timeout)",
    r"\b(start|begin|count|appl|run|measur).* (after|once|from (its|the) (end|release))",
    r"\bonly\b.* (drain|eviction)s?\b",
    r"\b(bounds?|limits?|covers?|applies to) (the )?(\w+ )?(drain|eviction)s?\b(?!\W*(barrier|wait))",
)
_LIMITS = _any_of(r"\b(bound|limit|cap|appl|expir|elaps|end|abort|stop|gives? up|at most|up to|until|after)")
_DEPENDS_ON_IT = _any_of(
    r"\bunless\b",
    r"(?<!even )\b(if|when|while)\b.*timeout (is|was|has)\b",
    r"\b(set|use|configure) \S*timeout\S* (so|to (avoid|prevent))",
    r"\bwithout (a )?\S*drainConfig",
)


def mentioned(identifiers: Iterable[str], text: str) -> list[str]:
    """Those that the text holds as whole words, in the text's order. `node-a` is not in `node-ab`."""
    positions = {}
    for identifier in identifiers:
        match = re.search(rf"(?<![\w-]){re.escape(identifier)}(?![\w-])", text)
        if match:
            positions[identifier] = match.start()
    return sorted(positions, key=positions.__getitem__)


def timeout_mistake(description: str) -> str | None:
    """Why a reader would not learn from it that the drain's timeout leaves the wait at the barrier unlimited."""
    text = " ".join(description.split())
    clauses = [clause for clause in _END_OF_CLAUSE.split(text) if _TIMEOUT.search(clause)]
    for clause in clauses:
        if _DEPENDS_ON_IT.search(clause) or (_LIMITS.search(clause) and not _DOES_NOT_APPLY.search(clause)):
            return f"it says that the timeout limits the wait ({clause.strip()!r})"
    if clauses and (_NO_LIMIT.search(text) or any(map(_DOES_NOT_APPLY.search, clauses))):
        return None
    return "it does not say that drainConfig.timeout does not apply to the wait"
