"""NodeWright's mutants, one module a subject."""

# ruff: noqa: F403
from pytest_spurconform.reference.mutants.nodewright.of_barrier import *
from pytest_spurconform.reference.mutants.nodewright.of_budget import *
from pytest_spurconform.reference.mutants.nodewright.of_condition import *
from pytest_spurconform.reference.mutants.nodewright.of_drain import *
from pytest_spurconform.reference.mutants.nodewright.of_log import *
from pytest_spurconform.reference.mutants.nodewright.of_release import *
from pytest_spurconform.reference.mutants.nodewright.of_stages import *
from pytest_spurconform.reference.mutants.nodewright.of_warnings import *
