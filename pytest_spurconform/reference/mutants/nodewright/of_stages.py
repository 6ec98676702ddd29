"""Faults in which stages run, and when."""

import secrets

from pytest_spurconform.reference.common.kube import Json
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.mutants.nodewright import shared
from pytest_spurconform.reference.operator.nodewright.model import Host, Package
from pytest_spurconform.reference.operator.nodewright.stages import Stages

starts_stage_only_once = Mutant(
    "starts-stage-only-once",
    "Waits for a stage whose Job is gone, as Skyhook did for its pod.",
    {"NW-47": "nothing replaced"},
)
_started: set[str] = set()


@starts_stage_only_once.replaces(Stages, "start")
async def _unless_started(self: Stages, job: Json) -> None:
    if job["metadata"]["name"] not in _started:
        await shared.start(self, job)
        _started.add(job["metadata"]["name"])


random_stage_names = Mutant(
    "random-stage-names",
    "Makes up a new name for a stage that its cache does not show, as Skyhook did.",
    {"NW-48": r"\d+ were made"},
)


@random_stage_names.replaces(Stages, "job_name")
def _cached_or_new(self: Stages, host: Host, package: Package, stage: str) -> str:
    prefix = shared.job_name(self, host, package, stage)
    cached = (name for _, name in self.jobs.objects if name.startswith(prefix))
    return next(cached, f"{prefix}-{secrets.token_hex(3)}")


one_dependency_is_enough = Mutant(
    "one-dependency-is-enough",
    "Starts a package as soon as any of its dependencies is installed, as Skyhook did.",
    {"NW-49": "ran a stage"},
)


@one_dependency_is_enough.replaces(Host, "may_begin")
def _after_any(host: Host, package: Package) -> bool:
    needed = [host.rollout.packages[name] for name in package.spec.get("dependsOn", {})]
    return not needed or any(map(host.is_done_with, needed))


dependents_never_run = Mutant(
    "dependents-never-run", "Runs only packages that depend on none.", {"NW-49": "app never started"}
)
dependents_never_run.replaces(Host, "may_begin")(lambda host, package: not package.spec.get("dependsOn"))

strands_late_package = Mutant(
    "strands-late-package",
    "Once a dependent package is installed, looks only at what depends on others, as Skyhook did.",
    {"NW-50": "monitor never started"},
)


@strands_late_package.replaces(Host, "may_begin")
def _only_onwards(host: Host, package: Package) -> bool:
    dependents = [one for one in host.rollout.packages.values() if one.spec.get("dependsOn")]
    is_past_the_roots = any(map(host.is_done_with, dependents))
    return shared.may_begin(host, package) and (package in dependents or not is_past_the_roots)


node_name_in_stage_name = Mutant(
    "node-name-in-stage-name",
    "Puts the Node's whole name into that of a Job, as Skyhook did with a volume.",
    {"NW-51": "no stage started"},
)
node_name_in_stage_name.replaces(Stages, "job_name")(
    lambda self, host, package, stage: f"{shared.job_name(self, host, package, stage)}-{host.name}"
)
