"""The generic operator's mutants, one module a subject."""

# ruff: noqa: F403
from pytest_spurconform.reference.mutants.operator.of_faults import *
from pytest_spurconform.reference.mutants.operator.of_features import *
from pytest_spurconform.reference.mutants.operator.of_lifecycles import *
from pytest_spurconform.reference.mutants.operator.of_plain_work import *
from pytest_spurconform.reference.mutants.operator.of_specs import *
