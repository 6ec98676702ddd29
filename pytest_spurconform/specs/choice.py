"""Chooses the candidates that are fair to try, and their order."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from random import Random
from typing import Any

from .._base.errors import unknown
from .candidate import Candidate
from .changes import Change, Json, Path, applied, as_text, changes_between, field_name, leaves, value_at
from .proposals import Proposal, plain_start, proposals, surroundings
from .values import MADE_UP, REFERENCE, Values
from .walk import Field, alike, tree, walk

SHARES = {"sparse": 150, "edit": 80}
USUAL = sum(SHARES.values())
DEEP_RANK = 3  # from here on, only with a seed
MOST_REPLICAS = 5
MOST_BYTES = 8_000_000  # of all the specs that are considered
COUNT = re.compile(r"(?i)(replicas?|members|size|count|instances|nodes|shards|workers|arbiters|parallelism)$")


def candidates(
    schema: Json,
    sample: Json,
    examples: Sequence[Json],
    *,
    skip: Sequence[str] = (),
    values: Mapping[str, Sequence[Any]] | None = None,
    seed: int | None = None,
    most: int | None = None,
    storage_classes: Sequence[str] = ("standard",),
) -> list[Candidate]:
    """The likeliest to find a bug come first, so the list can be cut anywhere. A seed goes further, at random."""
    sample, examples = json.loads(json.dumps([sample, list(examples)], default=str))  # YAML has dates
    skip = [_without_indexes(pattern) for pattern in skip]
    source = Values(
        {_without_indexes(name): own for name, own in (values or {}).items()}, seed, storage_classes
    )
    root = tree(schema, alike(sample, examples))
    found = list(_affordable(walk(root), sample, source))
    found = [
        each for each in found if each.purpose == "sparse" or field_name(each.field.path) not in source.given
    ]
    if seed is not None:
        found = _mixed(found, sample, Random(seed))
    found += _given(root, sample, source)

    ranked: dict[str, tuple[float, Candidate]] = {}
    for proposal in sorted(found, key=lambda each: each.rank):
        candidate = _fair(proposal, sample, examples, skip)
        if candidate:
            key = as_text([candidate.purpose, proposal.b, candidate.base and proposal.a])
            ranked.setdefault(key, (proposal.rank, candidate))
    if most is None:
        most = USUAL if seed is None else 3 * USUAL
    return _ordered(list(ranked.values()), most, is_deep=seed is not None)


def _without_indexes(name: str) -> str:
    return re.sub(r"\[[\d*]*\]", "", name)


def _affordable(fields: list[Field], sample: Json, source: Values) -> Iterator[Proposal]:
    """Where specs are huge, the deepest fields are left out."""
    size = 0
    for field in fields:
        for proposal in proposals(field, sample, source):
            size += len(as_text(proposal.b))
            if size > MOST_BYTES:
                return
            yield proposal


def _given(root: Field, sample: Json, source: Values) -> Iterator[Proposal]:
    for name, own in source.given.items():
        field = root
        for key in name.split("."):
            if field.type == "array":
                field = field.children.get(0) or field.child(0) or field
            child = field.children.get(key) or field.child(key)
            if child is None:
                raise unknown(f"field of {field_name(field.path) or 'the resource'}", key, field.keys())
            field = child
        around = surroundings(field, sample, source)
        for value in own:
            b = applied(around, [Change(field.path, value)])
            yield Proposal(-1, "edit", field, plain_start(sample, around), b, is_given=True)


def _mixed(found: list[Proposal], sample: Json, random: Random) -> list[Proposal]:
    """In another order, and some of them again on top of an edit of another field."""
    edits = [
        each for each in found if each.purpose == "edit" and each.a is sample and len(each.field.path) > 1
    ]
    pairs = []
    for first in random.choices(edits, k=min(len(found), USUAL)) if edits else []:
        second = random.choice(found)
        if second.a is sample and second.field.path[:2] not in (first.field.path[:1], first.field.path[:2]):
            b = applied(second.b, [Change(first.field.path[:2], value_at(first.b, first.field.path[:2]))])
            if value_at(b, first.field.path[:2]) is not None:
                pairs.append(Proposal(DEEP_RANK, second.purpose, second.field, first.b, b))
    for each in found + pairs:
        each.rank += random.uniform(0, DEEP_RANK)
    return found + pairs


def _fair(
    proposal: Proposal, sample: Json, examples: Sequence[Json], skip: Sequence[str]
) -> Candidate | None:
    """None if it must not be tried. An edit that may not work is only good for finding crashes."""
    before = dict(leaves(sample))
    new: list[tuple[Path, Any]] = []
    for obj in (proposal.a, proposal.b):
        after = dict(leaves(obj))
        new += [(path, value) for path, value in after.items() if (path, value) not in before.items()]
        gone = [path for path in before if path not in after]
        if any(_is_skipped(path, skip) for path in [*gone, *dict(new)]):
            return None
    if not proposal.is_given and any(_is_many(path, value, before.get(path)) for path, value in new):
        return None

    texts = [(path, value) for path, value in new if isinstance(value, str) and value]
    named = {value for _, value in texts}
    stores = [each for each in examples if each.get("kind") in ("Secret", "ConfigMap")]
    needs = {(each["kind"], _name(each)): each for each in reversed(stores) if _name(each) in named}
    there = {name for _, name in needs} | {value for value in before.values() if isinstance(value, str)}
    dangles = any(REFERENCE.search(field_name(path)) and value not in there for path, value in texts)
    is_edit = proposal.purpose == "edit" and (proposal.is_given or not (dangles or MADE_UP in named))
    a = proposal.a if is_edit else sample
    changes = _changes(a, proposal.b, proposal.field.path)
    if not changes:
        return None
    if is_edit != (proposal.purpose == "edit"):
        proposal.rank += 1
    base = _changes(sample, a, proposal.field.path)
    return Candidate(
        changes, "edit" if is_edit else "sparse", base, tuple(needs.values()), proposal.field.counted_as
    )


def _changes(a: Json, b: Json, path: Path) -> tuple[Change, ...]:
    """Blocks that were added only to hold the field go without saying."""
    direct = (Change(path, value_at(b, path)),)
    changes = tuple(changes_between(a, b))
    is_added = len(changes) == 1 and len(changes[0].path) < len(path)
    return direct if is_added and applied(a, direct) == b else changes


def _name(obj: Json) -> Any:
    return value_at(obj, ("metadata", "name"))


def _is_skipped(path: Path, skip: Sequence[str]) -> bool:
    return any(fnmatchcase(f"{field_name(path)}.", f"{pattern}.*") for pattern in skip)


def _is_many(path: Path, value: Any, before: Any) -> bool:
    most = max(MOST_REPLICAS, before) if isinstance(before, int) else MOST_REPLICAS
    return isinstance(value, int) and value > most and bool(COUNT.search(field_name(path)))


def _ordered(ranked: list[tuple[float, Candidate]], most: int, *, is_deep: bool) -> list[Candidate]:
    """By rank, with the top-level fields taking turns, and the two purposes mixed by their shares."""
    tries: Counter[tuple[str, str]] = Counter()
    turns: Counter[tuple[Any, ...]] = Counter()
    edited = {candidate.field for _, candidate in ranked if candidate.purpose == "edit"}
    queue = []
    for rank, candidate in sorted(ranked, key=lambda each: each[0]):
        earlier = tries[candidate.purpose, candidate.field]
        tries[candidate.purpose, candidate.field] += 1
        if not earlier and (candidate.purpose == "edit" or candidate.field not in edited):
            rank = min(rank, 0.5)  # every field is reached before any is tried in depth
        if is_deep or rank < DEEP_RANK:
            if rank >= 0:
                rank += earlier / 4
            group = (candidate.purpose, rank, *candidate.field.split(".")[:2])
            turns[group] += 1
            queue.append((rank, turns[group] if rank >= 0 else 0, candidate))

    places: Counter[str] = Counter()
    chosen = []
    for rank, _, candidate in sorted(queue, key=lambda each: each[:2]):
        place = places[candidate.purpose] / SHARES[candidate.purpose]
        places[candidate.purpose] += 1
        if rank < 0 or place < max(1, most / USUAL):
            chosen.append((-1 if rank < 0 else place, candidate))
    return [candidate for _, candidate in sorted(chosen, key=lambda each: each[0])][:most]
