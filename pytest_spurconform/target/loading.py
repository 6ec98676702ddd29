"""Turns a preset's name or a file into a checked `Target`."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pytest_spurconform import profiles
from pytest_spurconform._base.errors import HarnessError, unknown
from pytest_spurconform._base.paths import MANIFESTS
from pytest_spurconform.target import document, schema, variables
from pytest_spurconform.target.document import Text
from pytest_spurconform.target.schema import Target

Raw = dict[str, Any]
_PATH_KEYS = ("manifests", "crds", "chartValues")


def presets() -> dict[str, Path]:
    return {file.stem: file for file in sorted((MANIFESTS / "presets").glob("*.yaml"))}


def read(name_or_file: str) -> Raw:
    """The file merged over its bases, with its variables not yet filled."""
    file = _locate(name_or_file, Path())[0]
    raw = _read_with_bases(file, ())
    _validate(raw, file, shape_only=True)
    return _without_blanks(raw) | {"variables": _section(raw, "variables")}


def load(name_or_file: str, given: Mapping[str, str] | None = None) -> Target:
    raw = read(name_or_file)
    values = _variables(raw, given or {})
    _resolve_paths(raw, values)
    raw = variables.map_text(raw | {"variables": values}, lambda text: _fill(text, values))
    target = _validate(raw, _locate(name_or_file, Path())[0])
    assert target
    _check_names(raw)
    return target


def _locate(name: str, folder: Path) -> list[Path]:
    if name in presets():
        return [presets()[name]]
    if files := _matches(folder, name):
        return files
    if Path(name).suffix or os.sep in name:
        error = HarnessError(f"target file {folder / name} does not exist")
    else:
        error = unknown("preset", name, presets())
    raise name.error(error) if isinstance(name, Text) else error


def _matches(folder: Path, pattern: str) -> list[Path]:
    path = (folder / Path(pattern).expanduser()).resolve()
    if path.exists():
        return [path]
    return sorted(Path(path.anchor).glob(str(path.relative_to(path.anchor)))) if "*" in pattern else []


def _merge(base: Any, over: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return base if over is None else over  # a key with nothing under it changes nothing
    inherited = {key: value for key, value in base.items() if key not in over}
    return inherited | {key: _merge(base.get(key), value) for key, value in over.items()}


def _without_blanks(raw: Raw) -> Raw:
    kept = {key: value for key, value in raw.items() if value is not None}
    return {key: _without_blanks(value) if isinstance(value, dict) else value for key, value in kept.items()}


def _section(raw: Any, *keys: str) -> Raw:
    """A nested mapping, or an empty one where the shape is wrong: validation reports that."""
    for key in keys:
        raw = raw.get(key) if isinstance(raw, dict) else None
    return raw if isinstance(raw, dict) else {}


def _components(raw: Raw) -> Iterator[tuple[str, str, Raw]]:
    for profile in _section(raw, "profiles"):
        for name in _section(raw, "profiles", profile, "components"):
            yield profile, name, _section(raw, "profiles", profile, "components", name)


def _read_with_bases(file: Path, reading: tuple[Path, ...]) -> Raw:
    def bases(name: Any) -> Iterator[Raw]:
        for base in _locate(name, file.parent) if isinstance(name, Text) else []:
            if base in (*reading, file):
                raise name.error(f"{name} leads back to this file")
            yield _read_with_bases(base, (*reading, file))

    raw = document.read(file)
    if isinstance(raw.get("extends"), str):
        raw["extends"] = [raw["extends"]]
    merged: Raw = {}
    for name in raw["extends"] if isinstance(raw.get("extends"), list) else []:
        for base in bases(name):
            merged = _merge(merged, base)
    for profile, name, component in _components(raw):
        for donor in bases(component.get("from")):
            donated = _section(donor, "profiles", profile, "components", name)
            if not donated:
                raise component["from"].error(f"{component['from']} has no {profile} component {name!r}")
            merged = _merge({"variables": _section(donor, "variables")}, merged)
            _section(merged, "profiles", profile, "components").pop(name, None)
            merged = _merge(merged, {"profiles": {profile: {"components": {name: donated}}}})
    return _merge(merged, raw)  # type: ignore[no-any-return]


def _variables(raw: Raw, given: Mapping[str, str]) -> dict[str, Any]:
    declared = _section(raw, "variables")
    for name in given.keys() - declared.keys():
        raise unknown("variable of this target", name, declared)
    typed = {name: Text(value, Path("--spur-var").absolute(), 1) for name, value in given.items()}
    return {"python": sys.executable, "suiteVersion": version("pytest-spurconform"), **declared, **typed}


def _fill(text: str, values: Mapping[str, str | None]) -> str:
    if not isinstance(text, Text):
        return text
    for name in variables.REFERENCE.findall(text):
        if name not in values and not variables.LATE.fullmatch(name):
            raise text.error(unknown("variable", name, values))
        if values.get(name, "") is None:
            raise text.error(f"variable {name!r} has no value; pass --spur-var {name}=VALUE")
    return Text(
        variables.fill(text, {name: value or "" for name, value in values.items()}), text.file, text.line
    )


def _resolve_paths(raw: Raw, values: Mapping[str, Any]) -> None:
    """A relative path starts at the file that holds it, or at the working folder if it is a --spur-var."""

    def home(text: Text) -> Path:
        leading = variables.REFERENCE.match(text)
        source = values.get(leading[1]) if leading else None
        return (source if isinstance(source, Text) else text).file.parent

    def existing(text: Text) -> list[Path]:
        if not (path := _fill(text, values)):
            return []
        if not (found := _matches(home(text), path)):
            raise text.error(f"{home(text) / path} does not exist")
        return found

    def argument(text: Text, is_program: bool) -> str:
        value = _fill(text, values)
        if is_program and os.sep in value and not value.startswith("${"):
            return str(home(text) / Path(value).expanduser())
        # Components run in a folder of their own, so a script beside the target needs its full path.
        is_file = not is_program and os.path.isfile(home(text) / value)  # noqa: PTH113
        return str(home(text) / value) if is_file else value

    holders = [(spec, "protocol") for spec in raw["profiles"].values()]
    for holder, key in holders + [(component, "chart") for _, _, component in _components(raw)]:
        if holder.get(key):
            holder[key] = next(iter(existing(holder[key])), None)
    for _, _, component in _components(raw):
        for key in component.keys() & _PATH_KEYS:
            component[key] = [path for text in component[key] for path in existing(text)]
        for key in component.keys() & ("command", "crdCommand"):
            component[key] = [argument(text, index == 0) for index, text in enumerate(component[key])]


def _validate(raw: Raw, file: Path, *, shape_only: bool = False) -> Target | None:
    try:
        return Target.model_validate(raw)
    except ValidationError as invalid:
        # A mistyped key also makes the right one missing; the typo is the cause.
        for error in sorted(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden"):
            if not (shape_only and isinstance(error["input"], str) and "${" in error["input"]) or (
                error["type"].endswith("_type") or error["type"] == "extra_forbidden"
            ):
                raise _explain(raw, file, error) from None
    return None


def _explain(raw: Any, file: Path, error: Mapping[str, Any]) -> HarnessError:
    place = Text("", file, 1)
    for step in error["loc"]:
        if isinstance(raw, dict) and step in raw:
            key = next(key for key in raw if key == step)
            place, raw = key if isinstance(key, Text) else place, raw[step]
    path = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        models: dict[int, type[schema.Model]] = {1: Target, 2: schema.Implementation, 3: schema.ProfileSpec}
        fields = models.get(len(error["loc"]), schema.ComponentSpec).model_fields
        return place.error(unknown("key", place, [field.alias or name for name, field in fields.items()]))
    if error["type"] == "missing":
        return place.error(f"{path} is missing; add it")
    cause = "should be a mapping of keys" if error["type"] == "model_type" else error["msg"]
    return place.error(f"{path}: {cause.removeprefix('Value error, ')}")


def _check_names(raw: Raw) -> None:
    def check(what: str, names: Iterable[Text], known: Iterable[str]) -> None:
        for name in names:
            if name not in known:
                raise name.error(unknown(what, name, known))

    check("profile", raw["profiles"], [*profiles.known(), profiles.CUSTOM])
    for name, spec in raw["profiles"].items():
        if name == profiles.CUSTOM:
            continue
        profile = profiles.get(name)
        check(f"{name} component", spec["components"], profile.components)
        check(f"{name} feature", spec.get("features", []), profile.features)
        check(f"{name} setting", spec.get("settings", {}), profile.settings)
        for holder in (spec, *spec["components"].values()):
            check(f"{name} timing", holder.get("timings", {}), profile.all_timings)
        for absent in sorted(set(profile.components) - spec["components"].keys()):
            raise name.error(
                f"{name} needs the component {absent!r}; `{absent}: {{from: reference}}` lends one"
            )
    if raw.get("knownFailures"):
        from pytest_spurconform.testing.requirement import catalogue

        check("requirement", raw["knownFailures"], catalogue())
