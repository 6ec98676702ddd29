"""What the product imports, it declares."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from pytest_spurconform._base.paths import ROOT

OURS = ("pytest_spurconform", "fixtures", "suites")


def imported_packages(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def undeclared(folders, requirements):
    declared = {canonicalize_name(Requirement(line).name) for line in requirements}
    distributions = packages_distributions()
    found = {}
    for folder in folders:
        for file in (ROOT / folder).rglob("*.py"):
            for package in set(imported_packages(file)) - sys.stdlib_module_names - set(OURS):
                if not declared & set(map(canonicalize_name, distributions.get(package, []))):
                    found[package] = str(file.relative_to(ROOT))
    return found


def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]

    assert undeclared(OURS, project["dependencies"] + project["optional-dependencies"]["kind"]) == {}


def test_images_hold_every_package_that_their_programs_import():
    folders = [f"pytest_spurconform/{name}" for name in ("proxy", "protocol", "reference")]

    assert undeclared(folders, (ROOT / "manifests/images/requirements.txt").read_text().split()) == {}
