"""Specs to try on an operator, made from its CRD's schema and its examples. Nothing here needs a cluster."""

from .candidate import Candidate, is_metadata
from .changes import Change, Json, Path, applied, changes_between, dotted, halves, value_at
from .choice import candidates
from .walk import fields

__all__ = [
    "Candidate",
    "Change",
    "Json",
    "Path",
    "applied",
    "candidates",
    "changes_between",
    "dotted",
    "fields",
    "halves",
    "is_metadata",
    "value_at",
]
