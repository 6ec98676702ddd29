"""What a run will do, worked out and checked before anything starts."""

import argparse
import math
import shlex
from dataclasses import replace

from pytest_spurconform import profiles
from pytest_spurconform._base.errors import HarnessError, unknown
from pytest_spurconform._base.options import Options, kubernetes_version
from pytest_spurconform._base.timings import Timings
from pytest_spurconform.profiles import shipped as mutants
from pytest_spurconform.report.redaction import HIDDEN, is_secret_name
from pytest_spurconform.target import loading
from pytest_spurconform.target.schema import parse_seconds
from pytest_spurconform.testing.requirement import Requirement, catalogue


class RunConfig:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.target = loading.load(options.target or "reference", dict(options.var))
        self.catalogue = catalogue()
        self.only = {self._requirement_id(id) for text in options.only for id in text.split(",")}
        self.profiles = self._chosen_profiles()
        self.scale = self.target.timing_scale if options.timing_scale is None else options.timing_scale
        if not 0 < self.scale < math.inf:
            raise HarnessError(f"--spur-timing-scale must be above zero, not {self.scale}")
        if self.target.kubernetes and not options.k8s:
            try:
                options.k8s = kubernetes_version(self.target.kubernetes)
            except argparse.ArgumentTypeError as error:
                raise HarnessError(f"the target's `kubernetes`: {error}") from None
        for name, value in options.timing:
            self._set_timing(name, value)
        if options.mutant:
            self._seed(options.mutant)

    def is_selected(self, requirement: Requirement) -> bool:
        return requirement.profile in self.profiles and (not self.only or requirement.id in self.only)

    def why_not_applicable(self, requirement: Requirement) -> str | None:
        spec = self.target.profiles[requirement.profile]
        if requirement.feature and requirement.feature not in spec.features:
            return f"the target does not claim the feature {requirement.feature}"
        judged = requirement.judges or spec.components
        if not self.target.is_reference and all(spec.components[name].is_reference for name in judged):
            return f"it would judge only the reference's {' and '.join(judged)}"
        return None

    def timing_overrides(self, profile: str) -> dict[str, float]:
        spec = self.target.profiles[profile]
        of_components = {
            name: value for part in spec.components.values() for name, value in part.timings.items()
        }
        return of_components | spec.timings

    def timings(self, profile: str) -> Timings:
        defaults = {name: timing.seconds for name, timing in profiles.get(profile).all_timings.items()}
        return Timings(
            {name: value * self.scale for name, value in (defaults | self.timing_overrides(profile)).items()}
        )

    def shown_arguments(self) -> list[str]:
        """The options that set up the same run again, fit to be printed."""
        shown = [(name, HIDDEN if is_secret_name(name) else value) for name, value in self.options.var]
        return replace(self.options, target=self.options.target or "reference", var=shown).arguments()

    def rerun_command(self, requirement: Requirement) -> str:
        selection = f"--spur-only={requirement.id}" if requirement.id in self.catalogue else "--lf"
        return shlex.join(["pytest", "-m", "conformance", *self.shown_arguments(), selection])

    def _requirement_id(self, text: str) -> str:
        if (id := text.strip().upper()) not in self.catalogue:
            raise unknown("requirement", text, self.catalogue)
        return id

    def _chosen_profiles(self) -> list[str]:
        for name in [*self.options.profile, *(self.catalogue[id].profile for id in self.only)]:
            if name not in (*profiles.known(), profiles.CUSTOM):
                raise unknown("profile", name, profiles.known())
            if name not in self.target.profiles:
                raise HarnessError(
                    f"the target has no profile {name}; it has {', '.join(self.target.profiles)}"
                )
        chosen = self.options.profile or self.target.profiles
        for id in self.only:
            if self.catalogue[id].profile not in chosen:
                raise HarnessError(
                    f"{id} belongs to the profile {self.catalogue[id].profile}; drop --spur-profile"
                )
        return [name for name in (*profiles.known(), profiles.CUSTOM) if name in chosen]

    def _set_timing(self, name: str, value: str) -> None:
        holders: dict[str, list[tuple[str, str]]] = {}
        for profile, spec in self.target.profiles.items():
            for timing in {*profiles.get(profile).all_timings, *spec.timings}:
                for spelling in (timing, f"{profile}.{timing}"):
                    holders.setdefault(spelling, []).append((profile, timing))
        if name not in holders:
            raise unknown("timing", name, holders)
        try:
            for profile, timing in holders[name]:
                self.target.profiles[profile].timings[timing] = parse_seconds(value)
        except ValueError as error:
            raise HarnessError(f"--spur-timing {name}: {error}") from None

    def _seed(self, name: str) -> None:
        if name not in mutants.catalogue():
            raise unknown("mutant", name, mutants.catalogue())
        profile = mutants.catalogue()[name].profile
        parts = self.target.profiles[profile].components.values() if profile in self.profiles else []
        if not (hosts := [part for part in parts if part.is_reference]):
            raise HarnessError(
                f"mutant {name} needs the reference's {profile} profile, which this run leaves out"
            )
        for part in hosts:
            part.env[mutants.VARIABLE] = name
