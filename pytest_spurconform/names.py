"""Names that no other test or run has used."""

import secrets


def fresh(prefix: str) -> str:
    # No digits: Spur folds names that end in one into ranges. No vowels: no accidental words.
    return f"{prefix}-{''.join(secrets.choice('bcdfghjklmnpqrstvwxz') for _ in range(6))}"
