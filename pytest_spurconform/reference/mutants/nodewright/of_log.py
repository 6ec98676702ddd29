"""Faults in what is logged."""

from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.operator.nodewright import diagnostics
from pytest_spurconform.reference.operator.nodewright.diagnostics import Diagnostics

list_not_logged = Mutant(
    "list-not-logged", "Cuts a long list, and tells the rest nowhere.", {"NW-29": "no line names more than"}
)
list_not_logged.replaces(diagnostics, "long_lists")(lambda hosts: [])

logs_every_pass = Mutant(
    "logs-every-pass",
    "Logs the long lists on every pass, as NodeWright does.",
    {"NW-30": "more lines.*held nodes"},
)
logs_every_pass.replaces(Diagnostics, "is_news")(lambda self, rollout, line: True)

swallows_graph_error = Mutant(
    "swallows-graph-error",
    "Takes a package that can never run for one with nothing to do.",
    {"NW-31": "nothing names it"},
)
swallows_graph_error.replaces(diagnostics, "mistakes")(lambda rollout: [])
