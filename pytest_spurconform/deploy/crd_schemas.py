"""What an API server with these CRDs would say to a resource, short of CEL rules and webhooks."""

from collections.abc import Iterator
from typing import Any

from jsonschema import Draft4Validator, ValidationError, validators
from jsonschema.exceptions import best_match

from pytest_spurconform._base.errors import unknown
from pytest_spurconform.deploy.manifests import CRD, group_of
from pytest_spurconform.kube.client import Json
from pytest_spurconform.specs.validity import TYPES, fits

_ENVELOPE = ("apiVersion", "kind", "metadata")
_LONGEST_REASON = 200


def is_crd(obj: Json) -> bool:
    """A whole one of today's API, and not a patch."""
    spec = obj.get("spec")
    if (obj["apiVersion"], obj["kind"]) != ("apiextensions.k8s.io/v1", CRD) or not isinstance(spec, dict):
        return False
    names = spec.get("names")
    has_names = isinstance(names, dict) and names.keys() >= {"kind", "plural"}
    return has_names and "group" in spec and isinstance(spec.get("versions"), list)


class CrdSchemas:
    def __init__(self, objects: list[Json]) -> None:
        specs = [obj["spec"] for obj in objects if is_crd(obj)]
        self._specs = {(spec["group"], spec["names"]["kind"]): spec for spec in specs}
        mutators = [obj for obj in objects if obj["kind"] == "MutatingWebhookConfiguration"]
        webhooks = [webhook for obj in mutators for webhook in obj.get("webhooks", [])]
        self._mutated = [rule for webhook in webhooks for rule in webhook.get("rules", [])]
        self.groups = {group for group, _ in self._specs}
        self.kinds = [kind for _, kind in self._specs]

    def defines(self, obj: Json) -> bool:
        """Its kind, in whatever version."""
        return (group_of(obj), obj["kind"]) in self._specs

    def plural(self, obj: Json) -> str:
        return str(self._specs[group_of(obj), obj["kind"]]["names"]["plural"])

    def is_stored_version(self, obj: Json) -> bool:
        return bool(self._served(obj).get(obj["apiVersion"], {}).get("storage"))

    def schema(self, obj: Json) -> Json:
        return dict(
            self._served(obj).get(obj["apiVersion"], {}).get("schema", {}).get("openAPIV3Schema") or {}
        )

    def may_be_mutated(self, obj: Json) -> bool:
        """Then a webhook sees it before it is validated, and may fill in what it lacks."""
        if not self.defines(obj):
            return False
        asked = {"apiGroups": group_of(obj), "resources": self.plural(obj)}
        return any(
            all({word, "*"} & set(rule.get(key, [])) for key, word in asked.items()) for rule in self._mutated
        )

    def _why_unserved(self, obj: Json) -> str | None:
        if self.defines(obj):
            served = self._served(obj)
            if obj["apiVersion"] in served:
                return None
            return f"its CRD does not serve {obj['apiVersion']}; write {' or '.join(served)}"
        if group_of(obj) in self.groups and obj["kind"] not in self.kinds:
            return str(unknown("kind", obj["kind"], self.kinds))
        return f"no CRD of the operator serves {obj['kind']} in {obj['apiVersion']}"

    def refusal(self, obj: Json) -> str | None:
        if unserved := self._why_unserved(obj):
            return unserved
        schema = self.schema(obj)
        if not schema:
            return None
        strays: list[str] = []
        given = {key: value for key, value in obj.items() if key != "status"}
        decoded = _decoded(given, schema | {"x-kubernetes-embedded-resource": True}, "", strays)
        if strays:
            return f"unknown field {', '.join(strays)}"[:_LONGEST_REASON]
        may_lack = self.may_be_mutated(obj)
        errors = _Validator(schema).iter_errors(decoded)
        error = best_match(one for one in errors if not (may_lack and one.validator == "required"))
        return (
            f"{error.json_path.lstrip('$.') or 'at the top'}: {error.message}"[:_LONGEST_REASON]
            if error
            else None
        )

    def _served(self, obj: Json) -> dict[str, Json]:
        """By apiVersion."""
        versions = self._specs[group_of(obj), obj["kind"]]["versions"]
        return {f"{group_of(obj)}/{one['name']}": one for one in versions if one.get("served")}


def _decoded(value: Any, schema: Json, path: str, strays: list[str]) -> Any:
    """Without nulls and with defaults, as the API server validates it. Unknown fields are added to `strays`."""
    is_open = schema.get("x-kubernetes-preserve-unknown-fields")
    if isinstance(value, list) and "items" in schema:
        return [_decoded(item, schema["items"], f"{path}[{i}]", strays) for i, item in enumerate(value)]
    if not isinstance(value, dict) or schema.get("type") != "object":
        return value
    fields = schema.get("properties") or {}
    others = schema.get("additionalProperties")
    decoded = {key: field["default"] for key, field in fields.items() if "default" in field}
    decoded |= {key: item for key, item in value.items() if item is not None or _is_nullable(fields.get(key))}
    for key, item in decoded.items():
        field = fields.get(key, others)
        place = f"{path}.{key}".lstrip(".")
        if key in _ENVELOPE and schema.get("x-kubernetes-embedded-resource"):
            continue
        if isinstance(field, dict):
            decoded[key] = _decoded(item, field, place, strays)
        elif not (field or is_open):
            strays.append(place)
    return decoded


def _is_nullable(schema: Json | None) -> bool:
    return bool(schema and schema.get("nullable"))


def _type(validator: Any, wanted: str, value: Any, schema: Json) -> Iterator[ValidationError]:
    if wanted in TYPES.values() and not (value is None and _is_nullable(schema)):
        yield from Draft4Validator.VALIDATORS["type"](validator, wanted, value, schema)


def _pattern(validator: Any, pattern: str, value: Any, schema: Json) -> Iterator[ValidationError]:
    """Python's own patterns differ from Go's, and can take for ever."""
    if isinstance(value, str) and not fits(value, {"pattern": pattern}):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


_Validator = validators.extend(Draft4Validator, {"type": _type, "pattern": _pattern})  # type: ignore[no-untyped-call]
