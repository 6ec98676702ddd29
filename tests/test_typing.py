"""What a user's type checker sees of the public names."""

import ast
import importlib
import inspect
import re
import sys
import typing

import pytest_spurconform
from pytest_spurconform._base.paths import ROOT
from pytest_spurconform.plugin.collection import CORE_FIXTURES
from pytest_spurconform.profiles import registry

PUBLIC = {name: getattr(pytest_spurconform, name) for name in pytest_spurconform.__all__}


def test_mypy_accepts_right_use_and_refuses_wrong_use(project, pytester):
    project("typed")
    lines = (pytester.path / "usage.py").read_text().splitlines()

    result = pytester.run(sys.executable, "-m", "mypy", "--strict", "usage.py")

    refused = {int(line) for line in re.findall(r"(?m)^usage.py:(\d+): error", result.stdout.str())}
    assert refused == {number for number, line in enumerate(lines, 1) if "  # wrong" in line}


def test_checker_and_interpreter_see_the_same_names():
    *_, exported = ast.parse((ROOT / "pytest_spurconform/__init__.pyi").read_text()).body

    assert sorted(ast.literal_eval(exported.value)) == sorted(PUBLIC)


def test_every_fixture_s_class_is_public():
    for name in [CORE_FIXTURES, *(profile.fixtures for profile in registry.profiles().values())]:
        module = importlib.import_module(name)
        for node in ast.parse(inspect.getsource(module)).body:
            if isinstance(node, ast.FunctionDef) and node.decorator_list:
                named = set(re.findall(r"\w+", ast.unparse(node.returns)))
                assert named - {"type", "Path", "ApiClient", *typing.__all__} <= PUBLIC.keys(), node.name


def test_example_profile_imports_only_public_names():
    sources = "".join(file.read_text() for file in (ROOT / "examples" / "profile").rglob("*.py"))
    imports = re.findall(r"(?m)^(?:from|import) pytest_spurconform.*", sources)

    assert imports
    for line in imports:
        assert set(line.removeprefix("from pytest_spurconform import ").split(", ")) <= PUBLIC.keys()
