"""Reads the plans that people keep and edit. A mistake is refused, since such a plan would test nothing."""

import difflib
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import ValidationError

from pytest_spurconform._base.errors import HarnessError, unknown
from pytest_spurconform.engine.plan import Fault, SweepPlan
from pytest_spurconform.target import document
from pytest_spurconform.target.document import Text

_SUFFIXES = (".yaml", ".yml")
_KEYS = [field.alias or name for name, field in SweepPlan.model_fields.items()]
_OBJECT_KEYS = ("group", "resource", "subresource", "namespace", "name")
_API_KEYS = ("verb", *_OBJECT_KEYS)
_GRPC_KEYS = ("route", "method")
_EVENT_KEYS = ("event", "verb", *_OBJECT_KEYS)
_CHOICES = {
    "apiVersion": ("spurconform/v1",),
    "kind": ("SweepPlan",),
    "fault": get_args(Fault),
}
_TRIGGER_CHOICES = {
    "verb": ("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"),
    "event": ("ADDED", "MODIFIED", "DELETED"),
}
_CONFLICTING_VERBS = ("update", "patch", "delete")


def load(paths: Iterable[Path]) -> list[SweepPlan]:
    """Each plan once, from files and from folders of them."""
    plans = {}
    for path in paths:
        for file in _files_in(path) if path.is_dir() else [path]:
            plan = read(file)
            plans[plan.id] = plan
    return list(plans.values())


def read(file: Path) -> SweepPlan:
    raw = document.read(file)
    _check_values(raw, _CHOICES)
    _check_keys(raw, "key", _KEYS)
    for name in ("call", "event"):
        if isinstance(raw.get(name), dict):
            _check_trigger(name, raw[name])
    try:
        plan = SweepPlan.model_validate(raw | _typed_definition(file) if "definition" in raw else raw)
    except ValidationError as error:
        first = error.errors()[0]
        path = [str(step) for step in first["loc"]]
        problem = ": ".join([*path, first["msg"].removeprefix("Value error, ")])
        place = next((key for key in raw if [key] == path[:1]), None)
        raise (place if isinstance(place, Text) else Text("", file, 1)).error(problem) from error
    _check_can_fire(plan, raw)
    if plan.step:
        plan.step = plan.step.replace("\N{NO-BREAK SPACE}", " ")  # as it comes when pasted from a web page
    return plan


def _typed_definition(file: Path) -> dict[str, Any]:
    """Its values go into objects, where `3` is not `"3"`."""
    try:
        return {"definition": next(filter(None, yaml.safe_load_all(file.read_bytes())))["definition"]}
    except (yaml.YAMLError, ValueError) as error:
        raise HarnessError(f"{file}: not valid YAML: {error}") from error


def _files_in(folder: Path) -> list[Path]:
    visible = sorted(folder.glob("[!.]*"))
    files = [file for file in visible if file.suffix.lower() in _SUFFIXES]
    if not files:
        raise HarnessError(f"--spur-plan {folder}: the folder holds no .yaml or .yml file")
    return files


def _check_keys(raw: dict[Any, Any], what: str, known: Collection[str]) -> None:
    for key in raw:
        if key not in known:
            raise key.error(unknown(what, key, known))


def _check_values(raw: dict[str, Any], choices: dict[str, Any]) -> None:
    for key, known in choices.items():
        value = raw.get(key)
        if isinstance(value, Text) and value not in known:
            raise value.error(unknown(key, value, known))


def _check_trigger(name: str, trigger: dict[str, Any]) -> None:
    what = f"`{name}` key"
    if name == "event":
        _check_keys(trigger, what, _EVENT_KEYS)
    elif "method" in trigger:
        # Any other key is a field of the request, which is checked against the protocol once it is known.
        slips = [key for key in trigger if difflib.get_close_matches(key, _GRPC_KEYS, cutoff=0.85)]
        _check_keys(dict.fromkeys(slips), what, _GRPC_KEYS)
        return
    else:
        _check_keys(trigger, what, _API_KEYS if "verb" in trigger else _API_KEYS + _GRPC_KEYS)
    _check_values(trigger, _TRIGGER_CHOICES)
    resource = trigger.get("resource")
    if isinstance(resource, Text) and not re.fullmatch(r"[a-z][a-z0-9-]*", resource):
        raise resource.error(
            f"resource {resource!r} is not a lower-case plural such as 'pods'; "
            "`group` and `subresource` are keys of their own"
        )


def _check_can_fire(plan: SweepPlan, raw: dict[str, Any]) -> None:
    if not re.fullmatch(r"[^/]+/.+", plan.scenario):
        raise raw["scenario"].error(f"scenario {plan.scenario!r} is not PROFILE/TEST")
    if plan.step == "" and plan.occurrence > 1:
        raise raw["occurrence"].error("a scenario starts only once; remove `occurrence`, or name a step")
    if plan.fault == "conflict" and plan.call and plan.call.get("verb") not in _CONFLICTING_VERBS:
        raise raw["fault"].error(f"a conflict needs a call whose verb is {' or '.join(_CONFLICTING_VERBS)}")
