"""Turns a preset's name or a file into a checked `Target`."""

import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pytest_spurconform._base.errors import HarnessError, unknown
from pytest_spurconform._base.paths import MANIFESTS
from pytest_spurconform.target import document, file_paths, schema, variables
from pytest_spurconform.target.document import Text
from pytest_spurconform.target.profile import CUSTOM, Profile
from pytest_spurconform.target.schema import Target

Raw = dict[str, Any]
_REFERENCE = MANIFESTS / "presets" / "reference.yaml"
_KEYS_FOR_ANY_OPERATOR = ("samples", "edits", "examples", "ready", "retains", "pause", "upgradesFrom")


class TargetLoader:
    def __init__(
        self, profiles: Mapping[str, Profile], requirement_ids: Callable[[], Collection[str]]
    ) -> None:
        self.presets = {"reference": _REFERENCE}
        for profile in profiles.values():
            self.presets |= {file.stem: file.resolve() for file in profile.presets}
        self._profiles = profiles
        self._requirement_ids = requirement_ids
        self._references = {name: one.reference.resolve() for name, one in profiles.items() if one.reference}

    def read(self, name_or_file: str) -> Raw:
        """The file merged over its bases, with its variables not yet filled."""
        file = self._locate(name_or_file, Path())[0]
        raw = self._read_with_bases(file, ())
        _validate(raw, file, shape_only=True)
        return _without_blanks(raw) | {"variables": _section(raw, "variables")}

    def load(self, name_or_file: str, given: Mapping[str, str] | None = None) -> Target:
        raw = self.read(name_or_file)
        self._check_names(raw)
        values = _variables(raw, given or {})
        borrowed = [
            (profile, name) for profile, name, part in _components(raw) if self._is_borrowed(profile, part)
        ]
        self._drop_reference_timings(raw, borrowed)
        for profile in raw["profiles"].values():
            file_paths.PathResolver(values).resolve_profile(profile)
        raw = variables.map_text(
            raw | {"variables": values}, lambda text: variables.fill_checked(text, values)
        )
        target = _validate(raw, self._locate(name_or_file, Path())[0])
        assert target
        self._check_features(raw)
        for profile, name in borrowed:
            target.profiles[profile].components[name].mark_borrowed()
        return target

    def reference_timings(self, profile: str) -> dict[str, float]:
        file = self._references.get(profile)
        spec = _section(document.read(file), "profiles", profile) if file else {}
        timings: Raw = {}
        for holder in [*_section(spec, "components").values(), spec]:
            timings |= _section(holder, "timings")
        return {str(name): schema.parse_seconds(value) for name, value in timings.items()}

    def _locate(self, name: str, folder: Path) -> list[Path]:
        if name in self.presets:
            return [self.presets[name]]
        if files := file_paths.matches(folder, name):
            return files
        if Path(name).suffix or os.sep in name:
            error = HarnessError(f"target file {folder / name} does not exist")
        else:
            error = unknown("preset", name, self.presets)
        raise name.error(error) if isinstance(name, Text) else error

    def _read_with_bases(self, file: Path, reading: tuple[Path, ...]) -> Raw:
        def bases(name: Any) -> Iterator[Raw]:
            for base in self._locate(name, file.parent) if isinstance(name, Text) else []:
                if base in (*reading, file):
                    raise name.error(f"{name} leads back to this file")
                yield self._read_with_bases(base, (*reading, file))

        raw = document.read(file)
        if file == _REFERENCE:
            raw["extends"] = [Text(str(part), file, 1) for part in self._references.values()]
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

    def _is_from_reference(self, profile: str, value: object) -> bool:
        return isinstance(value, Text) and value.file == self._references.get(profile)

    def _is_borrowed(self, profile: str, component: Raw) -> bool:
        """What it runs is what its profile's reference runs."""
        programs = [*component.get("command", [])[:1], *filter(None, [component.get("image")])]
        if not programs:
            return "reference" in component
        return all(self._is_from_reference(profile, program) for program in programs)

    def _drop_reference_timings(self, raw: Raw, borrowed: list[tuple[str, str]]) -> None:
        """The reference is quick. Its deadlines and windows suit no other build, and its periods are its own."""
        for profile in raw["profiles"].keys() & self._profiles.keys():
            spec = raw["profiles"][profile]
            if all((profile, name) in borrowed for name in spec["components"]):
                continue
            declared = self._profiles[profile].all_timings
            for name, holder in [("", spec), *spec["components"].items()]:
                kept = ("stimulus", "fact") if (profile, name) in borrowed else ("stimulus",)
                holder["timings"] = {
                    timing: value
                    for timing, value in holder.get("timings", {}).items()
                    if declared[timing].kind in kept or not self._is_from_reference(profile, value)
                }

    def _check_names(self, raw: Raw) -> None:
        _require_known("profile", raw["profiles"], [*self._profiles, CUSTOM])
        for name, spec in raw["profiles"].items():
            for key in spec:
                if key in _KEYS_FOR_ANY_OPERATOR and name != "operator":
                    raise key.error(
                        f"`{key}` belongs to the profile operator; rename the profile, or drop the key"
                    )
            if name == CUSTOM:
                continue
            profile = self._profiles[name]
            _require_known(f"{name} component", spec["components"], profile.components or spec["components"])
            _require_known(f"{name} setting", spec.get("settings", {}), profile.settings)
            for holder in (spec, *spec["components"].values()):
                _require_known(f"{name} timing", holder.get("timings", {}), profile.all_timings)
            for needed in profile.components:
                if needed not in spec["components"]:
                    raise name.error(
                        f"{name} needs the component {needed!r}; `{needed}: {{from: reference}}` lends one"
                    )
        ids = list(raw.get("knownFailures", {}))
        if CUSTOM in raw["profiles"]:
            # Its requirements are in the user's files, which have not been read yet.
            prefixes = {profile.prefix for profile in self._profiles.values()}
            ids = [id for id in ids if id.rpartition("-")[0] in prefixes]
        _require_known("requirement", ids, self._requirement_ids() if ids else [])

    def _check_features(self, raw: Raw) -> None:
        for name in raw["profiles"].keys() & self._profiles.keys():
            _require_known(
                f"{name} feature", raw["profiles"][name].get("features", []), self._profiles[name].features
            )


def _require_known(what: str, names: Iterable[Text], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise name.error(unknown(what, name, known))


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


def _variables(raw: Raw, given: Mapping[str, str]) -> dict[str, Any]:
    declared = _section(raw, "variables")
    for name in given:
        if name not in declared:
            raise unknown("variable of this target", name, declared)
    typed = {name: Text(value, Path("--spur-var").absolute(), 1) for name, value in given.items()}
    return {"python": sys.executable, "suiteVersion": version("pytest-spurconform"), **declared, **typed}


def _validate(raw: Raw, file: Path, *, shape_only: bool = False) -> Target | None:
    try:
        return Target.model_validate(raw)
    except ValidationError as invalid:
        # A mistyped key also makes the right one missing; the typo is the cause.
        for error in sorted(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden"):
            is_about_shape = error["type"].endswith("_type") or error["type"] == "extra_forbidden"
            is_unfilled = shape_only and isinstance(error["input"], str) and "${" in error["input"]
            if is_about_shape or not is_unfilled:
                raise _explain(raw, file, error) from invalid
    return None


def _explain(raw: Any, file: Path, error: Mapping[str, Any]) -> HarnessError:
    place = Text("", file, 1)
    for step in error["loc"]:
        if isinstance(raw, dict) and step in raw:
            key = next(key for key in raw if key == step)
            place = key if isinstance(key, Text) else place
            raw = raw[step]
    path = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        models: dict[int, type[schema.Section]] = {1: Target, 2: schema.Implementation, 3: schema.ProfileSpec}
        fields = models.get(len(error["loc"]), schema.ComponentSpec).model_fields
        return place.error(unknown("key", place, [field.alias or name for name, field in fields.items()]))
    if error["type"] == "missing":
        return place.error(f"{path} is missing; add it")
    cause = "should be a mapping of keys" if error["type"] == "model_type" else error["msg"]
    return place.error(f"{path}: {cause.removeprefix('Value error, ')}")
