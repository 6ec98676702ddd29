"""The manual's commands are run here. A block after `<!-- needs: ... -->` has only its options checked."""

import functools
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_spurconform import cli
from pytest_spurconform._base.options import Options
from pytest_spurconform._base.paths import ROOT
from pytest_spurconform.cluster import provide

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BIN = Path(sys.executable).parent


def commands(page, *, runnable):
    for needs, block in re.findall(r"(<!-- needs: .* -->\n)?```sh\n([^`]*)```", page.read_text()):
        if bool(needs) != runnable:
            for line in block.replace("\\\n", " ").splitlines():
                yield from re.findall(
                    r"^\s*(?:sudo |\.venv/bin/|PATH=\S+ )*((?:spurconform|pytest) .*)", line
                )


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture(scope="module")
def cluster():
    with provide.cluster(Options()) as info:
        yield info


@pytest.mark.cluster
@each([page for page in PAGES if any(commands(page, runnable=True))])
def test_commands_work(page, cluster, tmp_path):
    env = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", provide.SHARED: cluster.dumps()}
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for command in commands(page, runnable=True):
        argv = shlex.split(command, comments=True)
        done = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)

        shows_a_fault = "--spur-mutant" in command and "selfcheck" not in argv
        assert done.returncode == shows_a_fault, f"{command}\n{done.stdout}{done.stderr}"
        assert not shows_a_fault or re.search("nonconformant|finding", done.stdout)


@functools.cache
def options_of(*command):
    return set(
        re.findall(
            r"--[\w-]+", subprocess.check_output([BIN / command[0], *command[1:], "--help"], text=True)
        )
    )


@each([page for page in PAGES if any(commands(page, runnable=False))])
def test_commands_that_cannot_run_here_use_real_options(page):
    for argv in (shlex.split(command, comments=True) for command in commands(page, runnable=False)):
        known = set() if argv[0] == "pytest" else options_of(*argv[:2])
        if argv[0] == "pytest" or argv[1] in ("run", "sweep"):
            known = known | options_of("pytest")

        assert {word.partition("=")[0] for word in argv if word.startswith("--")} <= known


@each(PAGES)
def test_links_and_make_targets_exist(page):
    text = page.read_text()

    assert [
        link for link in re.findall(r"\]\(([^):#]+)[)#]", text) if not (page.parent / link).exists()
    ] == []
    targets = re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text())
    assert set(re.findall(r"(?m)(?:^|`)make ([\w-]+)", text)) <= set(targets)


def test_catalogue_is_current(capsys):
    cli.main(["list", "--markdown"])

    assert capsys.readouterr().out == (ROOT / "docs/catalogue.md").read_text(), (
        "run: spurconform list --markdown > docs/catalogue.md"
    )
