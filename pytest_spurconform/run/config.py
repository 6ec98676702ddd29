"""What a run will do, worked out and checked before anything starts."""

import argparse
import contextlib
import difflib
import functools
import math
import os
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

from pytest_spurconform._base import editions
from pytest_spurconform._base.errors import HarnessError, unknown
from pytest_spurconform._base.options import Options, kubernetes_version
from pytest_spurconform._base.timings import Timings
from pytest_spurconform.engine.expected import refuse_to_ignore_all
from pytest_spurconform.profiles import registry
from pytest_spurconform.profiles.operator import samples
from pytest_spurconform.report.model import WORST_FIRST, Result
from pytest_spurconform.report.redaction import Redactor
from pytest_spurconform.report.secret_shapes import is_secret_name
from pytest_spurconform.run import shares
from pytest_spurconform.run.timings import TimingSettings
from pytest_spurconform.target.profile import CUSTOM, MUTANT_VARIABLE
from pytest_spurconform.target.schema import ComponentSpec, parse_seconds
from pytest_spurconform.testing.requirement import Requirement

_TRIES_UNCLAIMED_FROM_EDITION = 3


class RunConfig:
    def __init__(self, options: Options) -> None:
        self._loader = registry.target_loader()
        self.target_name = options.target or "reference"
        self.target = self._loader.load(self.target_name, dict(options.var))
        refuse_to_ignore_all(self.target.ignored_fields)
        self.options = replace(options, k8s=options.k8s or self._kubernetes_of_target())
        self.redactor = self._new_redactor()
        self.lanes: list[list[str]] = []
        """In a worker: the ids that each worker runs."""
        self.catalogue = registry.catalogue()
        self.only = {self._requirement_id(id) for text in options.only for id in text.split(",")}
        self.edition = options.edition or self.target.edition or editions.NEWEST
        self._require_in_edition(self.catalogue.values())
        chosen = self._chosen_profiles()
        self._too_new = self._profiles_after_edition(chosen)
        self.profiles = [name for name in chosen if name not in self._too_new]
        if "operator" in self.profiles:
            samples.check(self.target.profiles["operator"])
        self.scale = self.target.timing_scale if options.timing_scale is None else options.timing_scale
        if not 0 < self.scale < math.inf:
            raise HarnessError(f"--spur-timing-scale must be above zero, not {self.scale}")
        self._timings = self._timing_settings()
        if options.mutant:
            self._seed(options.mutant)

    @property
    def components(self) -> list[ComponentSpec]:
        """Those of the chosen profiles."""
        found: list[ComponentSpec] = []
        for profile in self.profiles:
            found += self.target.profiles[profile].components.values()
        return found

    def covers(self, requirement: Requirement) -> bool:
        """It has an entry in the report, and counts towards the verdict even if it is not selected."""
        return requirement.profile in self.profiles and requirement.edition <= self.edition

    def is_selected(self, requirement: Requirement) -> bool:
        return self._is_asked_for(requirement) and requirement.id not in self._of_other_shards

    def expected_seconds(self) -> dict[str, float]:
        """Of each requirement of the catalogue that is selected."""
        return {id: self._seconds_of(one) for id, one in self.catalogue.items() if self.is_selected(one)}

    def left_to_other_shards(self, seconds: Mapping[str, float]) -> set[str]:
        shard = self.options.shard
        hands = shares.deal(seconds, shard.total) if shard else []
        return {
            name for number, hand in enumerate(hands, 1) if shard and number != shard.number for name in hand
        }

    def is_only_tried(self, requirement: Requirement) -> bool:
        """It runs although its feature is not claimed, and stays not-applicable whatever comes of it."""
        is_wanted = self.options.try_unclaimed or self._is_tried_by_default(requirement)
        is_asked_for = is_wanted and self._unclaimed_feature(requirement)
        return bool(is_asked_for) and not self._why_only_borrowed(requirement)

    def blank_result(self, requirement: Requirement) -> Result:
        """A requirement's entry for as long as it has not run."""
        why = self.why_not_applicable(requirement)
        return Result(
            id=requirement.id,
            profile=requirement.profile,
            level=requirement.level,
            outcome="not-applicable" if why else "skipped",
            title=requirement.title,
            link=requirement.link,
            known_failure=self.target.known_failures.get(requirement.id),
            reason=why,
            unclaimed_feature=self._unclaimed_feature(requirement),
        )

    def why_not_applicable(self, requirement: Requirement) -> str | None:
        if feature := self._unclaimed_feature(requirement):
            return f"the target does not claim the feature {feature}"
        return self._why_only_borrowed(requirement)

    def check_own(self, requirements: Collection[Requirement]) -> None:
        """Checks the requirements that were collected from a user's files, which no profile lists."""
        known = dict(self.catalogue)
        for requirement in requirements:
            registry.check(requirement, known)
            known[requirement.id] = requirement
        if unknown_ids := self.only - {id.upper() for id in known}:
            raise unknown("requirement", min(unknown_ids), known)
        self._require_in_edition(requirements)
        if CUSTOM in self.target.profiles:
            self._check_custom([one for one in requirements if one.profile == CUSTOM])

    def timings(self, profile: str) -> Timings:
        return self._timings[profile].in_force()

    def timing_overrides(self, profile: str) -> dict[str, float]:
        return self._timings[profile].overrides()

    def notices(self) -> Iterator[str]:
        for profile in self._too_new:
            yield f"{profile}: left out, since edition {self.edition} has none of its requirements"
        for profile in self.profiles:
            yield from (f"{profile}: the timing {notice}" for notice in self._timings[profile].notices())

    def shown_arguments(self) -> list[str]:
        """The options that set up the same run again, fit to be printed."""
        hide = self.redactor.text
        shown = replace(
            self.options,
            target=self.target_name,
            var=[
                (name, "[redacted]" if is_secret_name(name) else hide(value))
                for name, value in self.options.var
            ],
            command=self.options.command and hide(self.options.command),
        )
        return shown.arguments()

    def rerun_command(self, requirement: Requirement) -> str:
        """Its report goes into a folder of its own, so that the whole run's stays."""
        folder = self.options.report_folder
        report = f"--spur-report={folder if folder.name == 'rerun' else folder / 'rerun'}"
        if requirement.id in self.catalogue:
            return shlex.join(
                ["spurconform", "run", report, *self.shown_arguments(), f"--spur-only={requirement.id}"]
            )
        file, _, name = requirement.test.rpartition("::")
        test = f"{os.path.relpath(file)}::{name.replace('.', '::')}"
        return shlex.join(["pytest", "-m", "conformance", report, *self.shown_arguments(), test])

    def allowances(self, profile: str) -> dict[str, list[str]]:
        """What the target excuses, by the key that does so."""
        spec = self.target.profiles[profile]
        own = [part for part in spec.components.values() if not part.is_borrowed]
        given = {
            "ignoredFields": self.target.ignored_fields if profile == "operator" else [],
            "retains": spec.retains,
            "omit": [name for part in own for name in part.omit],
            "knownFindings": list(self.target.known_findings) if profile == "operator" else [],
            "knownFailures": [id for id in self.target.known_failures if registry.owner_of(id) == profile],
        }
        return {key: values for key, values in given.items() if values}

    def _new_redactor(self) -> Redactor:
        redactor = Redactor()
        variables = list(self.target.variables.items())
        redactor.keep_readable([*WORST_FIRST, *self.target.profiles, self.target.implementation.project])
        for profile in self.target.profiles.values():
            redactor.keep_readable(profile.components)
            for part in profile.components.values():
                variables += part.env.items()
                redactor.learn_fields([part.command, part.args, part.extra_args, part.crd_command])
        for name, value in variables:
            redactor.learn_variable(name, value or "")
            redactor.learn_fields(value)
        redactor.learn_fields(dict(os.environ))
        with contextlib.suppress(ValueError):  # the sweep refuses such a command
            redactor.learn_fields(shlex.split(self.options.command or ""))
        return redactor

    def shares_a_worker(self, id: str, other: str) -> bool:
        return not self.lanes or any(id in lane and other in lane for lane in self.lanes)

    def _is_tried_by_default(self, requirement: Requirement) -> bool:
        if requirement.profile != "operator" or self.edition < _TRIES_UNCLAIMED_FROM_EDITION:
            return False
        spec = self.target.profiles["operator"]
        return bool(
            {"pauses": spec.pause, "upgrades": spec.upgrades_from}.get(requirement.feature or "", True)
        )

    def _is_asked_for(self, requirement: Requirement) -> bool:
        return self.covers(requirement) and (not self.only or requirement.id.upper() in self.only)

    @functools.cached_property
    def _of_other_shards(self) -> set[str]:
        asked_for = filter(self._is_asked_for, self.catalogue.values())
        return self.left_to_other_shards({one.id: self._seconds_of(one) for one in asked_for})

    def _seconds_of(self, requirement: Requirement) -> float:
        is_skipped = self.why_not_applicable(requirement) and not self.is_only_tried(requirement)
        return 0 if is_skipped else shares.expected_seconds(requirement.id)

    def _unclaimed_feature(self, requirement: Requirement) -> str | None:
        claimed = self.target.profiles[requirement.profile].features
        return None if requirement.feature in claimed else requirement.feature

    def _why_only_borrowed(self, requirement: Requirement) -> str | None:
        spec = self.target.profiles[requirement.profile]
        judged = requirement.judges or spec.components
        if not self.target.is_reference and all(spec.components[name].is_borrowed for name in judged):
            return f"it would judge only the reference's {' and '.join(judged)}"
        return None

    def _require_in_edition(self, requirements: Iterable[Requirement]) -> None:
        for one in requirements:
            if one.id.upper() in self.only and one.edition > self.edition:
                raise self._not_in_edition(one.id, one.edition)

    def _profiles_after_edition(self, chosen: list[str]) -> list[str]:
        """Those that came with a later edition. They are left out, unless that would undo what was asked for."""
        first: dict[str, int] = {}
        for one in self.catalogue.values():
            first[one.profile] = min(one.edition, first.get(one.profile, one.edition))
        too_new = [name for name in chosen if first.get(name, 1) > self.edition and not self.options.is_sweep]
        if too_new and (self.options.profile or too_new == chosen):
            raise self._not_in_edition(f"the profile {too_new[0]}", first[too_new[0]])
        return too_new

    def _not_in_edition(self, what: str, needed: int) -> HarnessError:
        pin = "--spur-edition" if self.options.edition else "the target's `edition`"
        return HarnessError(
            f"{what} came with edition {needed}, but {pin} pins edition {self.edition}; "
            f"give --spur-edition {needed}"
        )

    def _kubernetes_of_target(self) -> str | None:
        try:
            return self.target.kubernetes and kubernetes_version(self.target.kubernetes)
        except argparse.ArgumentTypeError as error:
            raise HarnessError(f"the target's `kubernetes`: {error}") from error

    def _requirement_id(self, text: str) -> str:
        id = text.strip().upper()
        may_be_collected = CUSTOM in self.target.profiles and registry.owner_of(id) == CUSTOM
        if not (may_be_collected or id in map(str.upper, self.catalogue)):
            raise unknown("requirement", text, self.catalogue)
        return id

    def _chosen_profiles(self) -> list[str]:
        known = [*registry.profiles(), CUSTOM]
        owners = {id: one.profile for id, one in self.catalogue.items() if id.upper() in self.only}
        for name in [*self.options.profile, *owners.values()]:
            if name not in known:
                raise unknown("profile", name, registry.profiles())
            if name not in self.target.profiles:
                raise HarnessError(
                    f"the target has no profile {name}; it has {', '.join(self.target.profiles)}"
                )
        chosen = self.options.profile or self.target.profiles
        for id, owner in owners.items():
            if owner not in chosen:
                raise HarnessError(f"{id} belongs to the profile {owner}; drop --spur-profile")
        return [name for name in known if name in chosen]

    def _check_custom(self, requirements: list[Requirement]) -> None:
        spec = self.target.profiles[CUSTOM]
        # `custom` declares no features. One that is claimed and never asked for shows a slip in another.
        unused = set(spec.features) - {requirement.feature for requirement in requirements}
        for requirement in requirements:
            for name in requirement.judges:
                if name not in spec.components:
                    raise HarnessError(
                        f"{requirement.id}: {unknown('component in `judges`', name, spec.components)}"
                    )
            feature = requirement.feature
            if (
                feature
                and feature not in spec.features
                and difflib.get_close_matches(feature, unused, cutoff=0.9)
            ):
                raise HarnessError(f"{requirement.id}: {unknown('`feature`', feature, unused)}")

    def _timing_settings(self) -> dict[str, TimingSettings]:
        given: dict[str, dict[str, float]] = {}
        spellings: dict[str, list[tuple[str, str]]] = {}
        for profile, spec in self.target.profiles.items():
            given[profile] = {}
            for component in spec.components.values():
                given[profile] |= component.timings
            given[profile] |= spec.timings
            for timing in {*registry.get(profile).all_timings, *given[profile]}:
                spellings.setdefault(timing, []).append((profile, timing))
                spellings[f"{profile}.{timing}"] = [(profile, timing)]
        for name, value in self.options.timing:
            if name not in spellings:
                raise unknown("timing", name, spellings)
            for profile, timing in spellings[name]:
                given[profile][timing] = _seconds(name, value)
        return {
            profile: TimingSettings(
                declared=registry.get(profile).all_timings,
                given=given[profile],
                scale=self.scale,
                of_reference=self._loader.reference_timings(profile) if spec.is_borrowed else {},
            )
            for profile, spec in self.target.profiles.items()
        }

    def _seed(self, name: str) -> None:
        if name not in registry.mutants():
            raise unknown("mutant", name, registry.mutants())
        profile, _ = registry.mutants()[name]
        parts = self.target.profiles[profile].components.values() if profile in self.profiles else []
        hosts = [part for part in parts if part.is_borrowed]
        if not hosts:
            raise HarnessError(
                f"mutant {name} needs the reference's {profile} profile, which this run leaves out"
            )
        for part in hosts:
            part.env[MUTANT_VARIABLE] = name


def _seconds(name: str, value: str) -> float:
    try:
        return parse_seconds(value)
    except ValueError as error:
        raise HarnessError(f"--spur-timing {name}: {error}") from error
