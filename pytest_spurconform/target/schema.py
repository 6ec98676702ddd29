"""The target file's keys. The descriptions feed the JSON Schema."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    WithJsonSchema,
    model_validator,
)
from pydantic.alias_generators import to_camel

from pytest_spurconform._base import editions
from pytest_spurconform.target import expressions
from pytest_spurconform.target.profile import Route

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_PART = r"(\d+(?:\.\d+)?) ?(ms|s|m|h)"


def _own_words(reason: str) -> str:
    if reason == "YOUR REASON":
        raise ValueError("replace YOUR REASON with why this is accepted, such as a link to its issue")
    return reason


Reason = Annotated[str, Field(min_length=1), AfterValidator(_own_words)]


def parse_seconds(value: Any) -> float:
    text = re.sub(r"^[\d.]+$", r"\g<0>s", str(value).strip())
    if re.fullmatch(f"({_PART})+", text):
        seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))
        if seconds > 0:
            return float(seconds)
    raise ValueError(f"{str(value)!r} is not a duration above zero; write it like 30, 30s, 500ms or 1m30s")


Seconds = Annotated[float, BeforeValidator(parse_seconds), WithJsonSchema({"type": ["string", "number"]})]
Edition = Annotated[int, BeforeValidator(editions.parse), WithJsonSchema({"type": ["string", "integer"]})]


def _check_ready(given: Any) -> Any:
    for text in given.values() if isinstance(given, dict) else [given]:
        if re.fullmatch(r"jsonpath='?\{\..+\}'?(=.+)?", str(text)):
            expressions.values_at(expressions.split(text.removeprefix("jsonpath="))[0], {})
        elif not re.fullmatch(r"condition=[\w./-]+(=\w+)?", str(text)):
            raise ValueError(
                f"{str(text)!r} is not like condition=Ready, condition=Busy=False or jsonpath={{.status.phase}}=Running"
            )
    return given


def _check_pause(text: str) -> str:
    if not re.fullmatch(r"\w+(\.[\w/-]+)+=.+", text):
        raise ValueError(f"{text!r} is not like spec.paused=true or metadata.labels.example.com/paused=true")
    return text


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", alias_generator=to_camel, use_attribute_docstrings=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _ignore_blank_keys(cls, given: Any) -> Any:
        """A key whose lines are all commented out. A mistyped one stays, to be refused."""
        known = {field.alias for field in cls.model_fields.values()}
        if isinstance(given, dict):
            return {key: value for key, value in given.items() if value is not None or key not in known}
        return given


class Implementation(Section):
    organization: str
    project: str
    version: str
    url: str | None = None


class ComponentSpec(Section):
    from_: str | None = Field(default=None, alias="from")
    """A preset or target file whose component of the same name this one starts from."""
    reference: Literal["controller", "operator", "worker"] | None = None
    """The reference image that runs here, unless `command` or `image` is given."""
    command: list[str] = []
    """On `local`, the program that stands in for the image's entry point."""
    files: list[Path] = []
    """On `local`, files and folders that are copied to where the program starts, as its image would hold them."""
    image: str | None = None
    """On `kind` and `existing`, replaces the image in the manifests."""
    manifests: list[Path] = []
    """YAML files, folders or kustomizations. With no Deployment or StatefulSet among them, a Deployment is made."""
    chart: Path | None = None
    """A Helm chart, as a folder or an archive. What it renders is added to `manifests`."""
    chart_release: str | None = None
    """The release's name. By default the chart's own, which is what most charts expect."""
    chart_values: list[Path] = []
    """Values files for the chart."""
    crds: list[Path] = []
    """YAML files or folders holding the build's CustomResourceDefinitions."""
    crd_command: list[str] = []
    """A command that prints the CRDs, used when `crds` is empty. It runs in `image`, if there is one."""
    omit: list[str] = []
    """What not to install, as `Kind`, `Kind/name` or `Container/name`. `*` stands for any text."""
    verbatim: bool = False
    """Leaves `${namespace}` and the like in the manifests and the chart as they are written."""
    workload: str | None = None
    """The Deployment or StatefulSet under test, where there are several. Another component's manifests may hold it."""
    container: str | None = None
    """The container under test, where it is not the first."""
    args: list[str] | None = None
    """Replaces the container's arguments."""
    extra_args: list[str] = []
    """Added after the container's arguments."""
    env: dict[str, str] = {}
    """Added to the container's environment."""
    host_volumes: list[str] = []
    """The container's hostPath volumes in which tests may write files. The proxy mounts them, writable."""
    ports: dict[str, Annotated[int, Field(ge=1, le=65535)]] = {}
    """Port numbers by name, beyond the container's named ports."""
    replicas: Annotated[int, Field(ge=1)] | None = None
    """Replaces the number in the manifests."""
    timings: dict[str, Seconds] = {}
    """Timings that come with this component. The profile's `timings` win over them."""

    _is_from_reference_file: bool = PrivateAttr(default=False)

    @property
    def is_reference(self) -> bool:
        """It runs the reference that ships with this package."""
        return self.reference is not None and not (self.command or self.image)

    @property
    def is_borrowed(self) -> bool:
        """It runs its profile's reference, whoever wrote that profile."""
        return self.is_reference or self._is_from_reference_file

    def mark_borrowed(self) -> None:
        self._is_from_reference_file = True


class ProfileSpec(Section):
    components: dict[str, ComponentSpec]
    """The deployable parts, by the names that the profile gives them."""
    namespace: str | None = None
    """Where the components go, and the value of `${namespace}`. By default a new one."""
    features: list[str] = []
    """Optional behaviour that the build claims. Each turns on extended requirements."""
    settings: dict[str, str] = {}
    """Names that differ between builds, such as an API group."""
    timings: dict[str, Seconds] = {}
    """Periods and deadlines by name."""
    routes: dict[str, Route] = {}
    """gRPC traffic to pass through a proxy, beyond the profile's own."""
    protocol: Path | None = None
    """A protobuf descriptor set that describes that traffic."""
    samples: list[Path] = []
    """For the profile `operator`: files, folders or kustomizations with its resources, and what they depend on."""
    edits: list[Path] = []
    """Later versions of those objects, applied one entry at a time."""
    examples: list[Path] = []
    """Other files or folders with resources of the samples' kinds. Generated edits take field values from them."""
    skipped_fields: list[str] = []
    """Fields that no generated edit touches, as `spec.backup`. `*` stands for any text."""
    field_values: dict[str, list[Any]] = {}
    """For a field such as `spec.version`, the values that generated edits give it."""
    lease: str | None = None
    """The Lease that elects the leader, as `name` or `namespace/name`, where a component takes several."""
    ready: Annotated[str | dict[str, str], BeforeValidator(_check_ready)] | None = None
    """When a sample is ready, as for `kubectl wait --for`; or such an expression for each kind."""
    retains: list[str] = []
    """Kinds of children that rightly outlive a sample."""
    long_lived_pods: list[str] = []
    """Names of simulated pods that never finish, though they look like tasks. `*` stands for any text."""
    pause: Annotated[str, AfterValidator(_check_pause)] | None = None
    """What pauses a sample, as in `spec.paused=true` or `metadata.annotations.example.com/paused=true`."""
    upgrades_from: Path | None = None
    """The target file of an older build."""

    @property
    def is_borrowed(self) -> bool:
        return all(part.is_borrowed for part in self.components.values())


class Target(Section):
    api_version: Literal["spurconform/v1"]
    kind: Literal["Target"]
    extends: list[str] = []
    """Presets or target files that this one adds to. Mappings merge; lists and values replace."""
    implementation: Implementation
    """Who made the build, as the report shows it."""
    variables: dict[str, str | None] = {}
    """Defaults for `${name}`, which --spur-var overrides. One with no value must be given."""
    kubernetes: str | None = None
    """The Kubernetes version to use when --spur-k8s is not given."""
    edition: Edition | None = None
    """Pins the set of requirements when --spur-edition is not given. By default the newest."""
    profiles: dict[str, ProfileSpec] = Field(min_length=1)
    """The contracts that the build claims. `custom` holds an operator that has no profile."""
    timing_scale: float = Field(default=1, gt=0, allow_inf_nan=False)
    """Multiplies every deadline, and stretches every quiet window."""
    known_failures: dict[str, Reason] = {}
    """Requirement ids that are expected to fail, each with its reason."""
    known_findings: dict[Annotated[str, Field(min_length=1)], Reason] = {}
    """The name of a finding that is accepted, or words from each of its symptoms, with the reason."""
    ignored_fields: list[Annotated[str, Field(pattern=r"^[A-Z*]")]] = []
    """What is not compared between runs, as `Kind` or `Kind.status.field`. `*` stands for any text."""

    @property
    def is_reference(self) -> bool:
        """It names the reference, and runs nothing else. Under any other name, borrowed parts earn no credit."""
        name = (self.implementation.organization, self.implementation.project)
        return name == ("pytest-spurconform", "reference") and all(
            spec.is_borrowed for spec in self.profiles.values()
        )


def for_editors() -> dict[str, Any]:
    """The JSON Schema of a file as people write it: a base may supply any key, and any key may be blank."""

    def relax(node: Any) -> Any:
        if isinstance(node, list):
            return [relax(item) for item in node]
        if not isinstance(node, dict):
            return node
        relaxed = {key: relax(value) for key, value in node.items() if key != "required"}
        kind = node.get("type")
        if isinstance(kind, str):
            relaxed["type"] = [kind, "null", *(["number", "boolean"] if kind == "string" else [])]
        return relaxed

    relaxed: dict[str, Any] = relax(Target.model_json_schema())
    relaxed["properties"]["extends"]["type"].append("string")
    return relaxed
