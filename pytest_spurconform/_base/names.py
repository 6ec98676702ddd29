"""Names that no other test or run has used."""

import re
import secrets

_LETTERS = "bcdfghjklmnpqrstvwxz"
FRESH_PART = rf"-[{_LETTERS}]{{6}}(?![a-z])"


def fresh(prefix: str) -> str:
    # No digits: Spur folds names that end in one into ranges. No vowels: no accidental words.
    return f"{prefix}-{''.join(secrets.choice(_LETTERS) for _ in range(6))}"


def is_fresh(name: str) -> bool:
    return bool(re.search(f"-[{_LETTERS}]{{6}}$", name))
