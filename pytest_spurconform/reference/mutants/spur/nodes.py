"""Faults in how nodes are registered, followed and retired."""

import contextlib
import os
from typing import Any

import grpc

from pytest_spurconform.reference.common.informer import Informer
from pytest_spurconform.reference.common.kube import Json, Kube
from pytest_spurconform.reference.controller.spur.service import Controller
from pytest_spurconform.reference.controller.spur.state import Node
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.operator.spur import nodes
from pytest_spurconform.reference.operator.spur.nodes import Registrar

_resources_of = nodes.resources_of
_log_registration = nodes.log_registration
_register = Registrar.register
_recover = Registrar.recover
_report_readiness = Registrar.report_readiness
_node_changed = Registrar.node_changed
_record_for = Controller.record_for
_init = Registrar.__init__
_registrations: dict[str, list[Json]] = {}


async def _remember_registration(self: Registrar, name: str, resources: Json) -> None:
    _registrations.setdefault(name, []).append(resources)
    await _register(self, name, resources)


ignores_selector = Mutant(
    "ignores-selector", "Registers every Node, labelled or not.", {"SPUR-1": "RegisterAgent"}
)


@ignores_selector.replaces(Registrar, "__init__")
def _select_all(self: Registrar, kube: Kube, controller: Any, selector: str, *rest: Any) -> None:
    _init(self, kube, controller, "", *rest)


drops_millicores = Mutant(
    "drops-millicores", "Reads a CPU count in millicores as zero.", {"SPUR-1": "0 CPUs"}
)


@drops_millicores.replaces(nodes, "resources_of")
def _whole_numbers_only(node: Json) -> Json:
    cpu = node["status"]["allocatable"]["cpu"]
    return _resources_of(node) | {"cpus": int(cpu) if cpu.isdigit() else 0}


never_reregisters = Mutant(
    "never-reregisters",
    "Logs a heartbeat's NOT_FOUND and carries on, as Spur did.",
    dict.fromkeys(["SPUR-2", "SPUR-3"], "NOT_FOUND .* no RegisterAgent"),
)


@never_reregisters.replaces(Registrar, "recover")
async def _carry_on(self: Registrar, name: str) -> None:
    pass


exits_when_forgotten = Mutant(
    "exits-when-forgotten",
    "Exits on a heartbeat's NOT_FOUND, and leaves the rest to its restart.",
    dict.fromkeys(["SPUR-2", "SPUR-3", "SPUR-16"], "the operator exited"),
)


@exits_when_forgotten.replaces(Registrar, "recover")
async def _exit(self: Registrar, name: str) -> None:
    os._exit(1)


recovers_name_only = Mutant(
    "recovers-name-only",
    "Registers a forgotten node again with no resources.",
    {"SPUR-2": "0 CPUs", "SPUR-3": "PENDING .* no pod"},
)


@recovers_name_only.replaces(Registrar, "recover")
async def _without_resources(self: Registrar, name: str) -> None:
    await self.register(name, {})


ignores_resizes = Mutant(
    "ignores-resizes",
    "Keeps the resources that a Node first had.",
    dict.fromkeys(["SPUR-4", "SPUR-14"], "4 CPUs"),
)
_first_resources: dict[str, Json] = {}


@ignores_resizes.replaces(nodes, "resources_of")
def _as_first_seen(node: Json) -> Json:
    return _first_resources.setdefault(node["metadata"]["uid"], _resources_of(node))


stale_registration = Mutant(
    "stale-registration", "Recovers a node with its first registration, not its latest.", {"SPUR-4": "4 CPUs"}
)
stale_registration.replaces(Registrar, "register")(_remember_registration)


@stale_registration.replaces(Registrar, "recover")
async def _repeat_the_first(self: Registrar, name: str) -> None:
    await self.register(name, _registrations[name][0])


ignores_deleted_nodes = Mutant(
    "ignores-deleted-nodes", "Keeps a deleted Node's node in service.", {"SPUR-5": "is IDLE"}
)
ignores_deleted_nodes.replaces(Registrar, "retire")(_carry_on)

resurrects_nodes = Mutant(
    "resurrects-nodes",
    "Goes on with a deleted Node's heartbeats, and so brings it back.",
    {"SPUR-5": "RegisterAgent"},
)
resurrects_nodes.replaces(Registrar, "register")(_remember_registration)


@resurrects_nodes.replaces(Registrar, "untrack")
def _keep_tracking(self: Registrar, name: str) -> None:
    pass


@resurrects_nodes.replaces(Registrar, "recover")
async def _repeat_the_latest(self: Registrar, name: str) -> None:
    await self.register(name, _registrations[name][-1])


registers_on_any_error = Mutant(
    "registers-on-any-error", "Takes every heartbeat error for a forgotten node.", {"SPUR-6": "RegisterAgent"}
)


@registers_on_any_error.replaces(nodes, "means_forgotten")
def _any_error(code: str) -> bool:
    return True


heartbeats_end_on_error = Mutant(
    "heartbeats-end-on-error",
    "Sends no more heartbeats for a node once one has failed.",
    {"SPUR-6": "stopped after .* UNAVAILABLE"},
)


@heartbeats_end_on_error.replaces(Registrar, "after_failed_heartbeat")
async def _give_the_node_up(self: Registrar, name: str, code: str) -> None:
    self.untrack(name)


skips_first_list = Mutant(
    "skips-first-list", "Registers only the Nodes that its watch tells of.", {"SPUR-13": "does not know"}
)


@skips_first_list.replaces(Registrar, "node_changed")
def _only_events(self: Registrar, node: Json) -> None:
    if self.nodes.synced.is_set():
        _node_changed(self, node)


ignores_memory_changes = Mutant(
    "ignores-memory-changes", "Keeps the memory that a Node first had.", {"SPUR-14": "16 CPUs and 8192 MiB"}
)


@ignores_memory_changes.replaces(nodes, "resources_of")
def _first_memory(node: Json) -> Json:
    return _resources_of(node) | {"memory_mb": _as_first_seen(node)["memory_mb"]}


recovery_unlogged = Mutant(
    "recovery-unlogged", "Logs a node's first registration, and no later one.", {"SPUR-15": "no such line"}
)
_logged: set[str] = set()


@recovery_unlogged.replaces(nodes, "log_registration")
def _only_the_first(name: str, resources: Json) -> None:
    if name not in _logged:
        _logged.add(name)
        _log_registration(name, resources)


recovers_only_from_empty = Mutant(
    "recovers-only-from-empty",
    "Registers nodes again only once the controller has refused the heartbeats of all.",
    {"SPUR-16": "NOT_FOUND .* no RegisterAgent"},
)
_refused: set[str] = set()


@recovers_only_from_empty.replaces(Registrar, "recover")
async def _all_or_none(self: Registrar, name: str) -> None:
    _refused.add(name)
    if _refused >= self.tracked.keys():
        _refused.clear()
        for each in list(self.tracked):
            await _recover(self, each)


ignores_taints = Mutant("ignores-taints", "Keeps a NotReady Node in service.", {"SPUR-17": "is IDLE"})


@ignores_taints.replaces(nodes, "is_not_ready")
def _always_ready(node: Json) -> bool:
    return False


never_resumes = Mutant(
    "never-resumes", "Marks a NotReady Node down, and never idle again, as Spur did.", {"SPUR-17": "is DOWN"}
)


@never_resumes.replaces(Registrar, "report_readiness")
async def _only_down(self: Registrar, name: str, is_down: bool) -> None:
    if is_down:
        await _report_readiness(self, name, is_down)


registration_resets_state = Mutant(
    "registration-resets-state",
    "Makes a node idle when it registers again, as Spur did.",
    {"SPUR-18": "is IDLE"},
)


@registration_resets_state.replaces(Controller, "record_for")
def _afresh(self: Controller, name: str) -> Node:
    return Node(name)


registration_frees_node = Mutant(
    "registration-frees-node", "Forgets a node's jobs when it registers again.", {"SPUR-18": "is IDLE"}
)


@registration_frees_node.replaces(Controller, "record_for")
def _without_its_jobs(self: Controller, name: str) -> Node:
    node = _record_for(self, name)
    for job in self._state.jobs_on(node):
        job.nodes.remove(name)
    return node


registers_once = Mutant(
    "registers-once",
    "Takes a failed registration for done, and never makes up for it, as Spur did.",
    {"SPUR-19": "does not know"},
)
registers_once.replaces(Registrar, "recover")(_carry_on)


@registers_once.replaces(Registrar, "register")
async def _whatever_the_answer(self: Registrar, name: str, resources: Json) -> None:
    with contextlib.suppress(grpc.aio.AioRpcError):
        await _register(self, name, resources)


keeps_vanished_nodes = Mutant(
    "keeps-vanished-nodes", "Removes no Node that a new list lacks, as Spur does.", {"SPUR-20": "is IDLE"}
)


@keeps_vanished_nodes.replaces(Informer, "vanished")
def _none_vanished(self: Informer, listed: list[Json]) -> list[Json]:
    return []
