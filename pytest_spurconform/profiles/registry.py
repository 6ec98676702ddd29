"""The installed profiles and their requirements, ours and other people's alike."""

import functools
import inspect
import pkgutil
import re
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType

from pytest_spurconform._base import editions
from pytest_spurconform._base.errors import HarnessError, unknown
from pytest_spurconform.target.loading import TargetLoader
from pytest_spurconform.target.profile import CUSTOM, Mutant, Profile
from pytest_spurconform.testing.requirement import Requirement, declared_by

ENTRY_POINTS = "spurconform.profiles"


@functools.cache
def profiles() -> dict[str, Profile]:
    found = [_load(entry) for entry in entry_points(group=ENTRY_POINTS)]
    if not found:
        raise HarnessError(
            "no profile is installed, not even ours; install pytest-spurconform again with pip"
        )
    found.sort(key=lambda profile: (profile.rank, profile.name))
    _refuse_repeats("profile", [CUSTOM, *(profile.name for profile in found)])
    _refuse_repeats("id prefix", [profile.prefix for profile in found])
    _refuse_repeats("preset", ["reference", *(file.stem for profile in found for file in profile.presets)])
    return {profile.name: profile for profile in found}


def get(name: str) -> Profile:
    return Profile(CUSTOM, simulates_workloads=True) if name == CUSTOM else profiles()[name]


def owner_of(requirement_id: str) -> str:
    prefix = requirement_id.rpartition("-")[0]
    return next((profile.name for profile in profiles().values() if profile.prefix == prefix), CUSTOM)


def requirement_of(test: object) -> Requirement | None:
    declared = declared_by(test)
    return replace(declared, profile=owner_of(declared.id)) if declared else None


@functools.cache
def catalogue() -> dict[str, Requirement]:
    """The requirements of every profile by id, in the order of the profiles."""
    known: dict[str, Requirement] = {}
    for profile in profiles().values():
        for requirement in sorted(_requirements_in(profile), key=_number):
            if requirement.profile != profile.name:
                raise HarnessError(
                    f"{requirement.test}: the id {requirement.id} is in the suites of {profile.name}, "
                    f"so it must start with {profile.prefix}-"
                )
            check(requirement, known)
            known[requirement.id] = requirement
    return known


def check(requirement: Requirement, others: dict[str, Requirement]) -> None:
    """Refuses an id that another test has, and an `edition`, `feature` or `judges` that does not exist."""
    other = others.get(requirement.id, requirement)
    if other.test != requirement.test:
        raise HarnessError(
            f"{other.test} and {requirement.test} both have the id {requirement.id}; give one of them another, "
            "or make them the parameters of one test"
        )
    if requirement.edition not in editions.ALL:
        raise HarnessError(
            f"{requirement.id}: `edition` is a number from 1 to {editions.NEWEST}, not {requirement.edition!r}"
        )
    if requirement.profile == CUSTOM:
        return
    profile = get(requirement.profile)
    if requirement.feature and requirement.feature not in profile.features:
        raise HarnessError(f"{requirement.id}: {unknown('`feature`', requirement.feature, profile.features)}")
    for name in requirement.judges:
        if name not in profile.components:
            raise HarnessError(
                f"{requirement.id}: {unknown('component in `judges`', name, profile.components)}"
            )


@functools.cache
def mutants() -> dict[str, tuple[str, Mutant]]:
    """By name, each with its profile's name."""
    found = [(profile.name, mutant) for profile in profiles().values() for mutant in profile.all_mutants()]
    _refuse_repeats("mutant", [mutant.name for _, mutant in found])
    for name, mutant in found:
        ids = [id for id, requirement in catalogue().items() if requirement.profile == name]
        for id in mutant.caught_by:
            if id not in ids:
                raise HarnessError(f"mutant {mutant.name}: {unknown('requirement', id, ids)}")
    return {mutant.name: (name, mutant) for name, mutant in found}


def target_loader() -> TargetLoader:
    return TargetLoader(profiles(), catalogue)


def suites_folder(profile: Profile) -> Path | None:
    if profile.suites is None:
        return None
    package = import_part(profile, profile.suites)
    if not hasattr(package, "__path__"):
        raise HarnessError(
            f"profile {profile.name}: `suites` must name a package, and {profile.suites} is a module"
        )
    return Path(next(iter(package.__path__))).resolve()


def suite_module(file: Path) -> tuple[Profile, str] | None:
    """The profile whose suites hold that file, and the name by which the file is imported."""
    file = file.resolve()
    for profile in profiles().values():
        folder = suites_folder(profile)
        if folder and file.is_relative_to(folder):
            return profile, ".".join([str(profile.suites), *file.relative_to(folder).with_suffix("").parts])
    return None


def import_part(profile: Profile, module: str) -> ModuleType:
    try:
        return import_module(module)
    except Exception as error:
        raise HarnessError(f"profile {profile.name}: cannot import {module}: {error!r}") from error


def _load(entry: EntryPoint) -> Profile:
    where = f"the entry point {entry.name} = {entry.value} in the group {ENTRY_POINTS}"
    try:
        profile = entry.load()
    except Exception as error:
        raise HarnessError(f"cannot load {where}: {error!r}; mend or uninstall its package") from error
    if not isinstance(profile, Profile):
        raise HarnessError(f"{where} must name a pytest_spurconform.Profile, not {profile!r}")
    return profile


def _refuse_repeats(what: str, names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise HarnessError(
                f"the installed profiles have the {what} {name!r} twice; rename one, or uninstall it"
            )


def _requirements_in(profile: Profile) -> Iterator[Requirement]:
    folder = suites_folder(profile)
    for module in pkgutil.walk_packages([str(folder)] if folder else [], f"{profile.suites}."):
        if module.name.rpartition(".")[2].startswith("test_"):
            for value in vars(import_part(profile, module.name)).values():
                tests = vars(value).values() if inspect.isclass(value) else [value]
                yield from filter(None, map(requirement_of, tests))


def _number(requirement: Requirement) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", requirement.id)]
