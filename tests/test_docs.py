"""The manual's commands are run here. A block after `<!-- needs: ... -->` has only its options checked."""

import dataclasses
import functools
import itertools
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

import pytest_spurconform
from pytest_spurconform import cli
from pytest_spurconform._base.options import Options
from pytest_spurconform._base.paths import ROOT
from pytest_spurconform.cluster import provide
from pytest_spurconform.engine import allowed, plan
from pytest_spurconform.profiles import registry
from pytest_spurconform.target import schema

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"  # test_tutorial.py runs it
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
@each([page for page in PAGES if any(commands(page, runnable=True)) and page != TUTORIAL])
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

        ours = itertools.takewhile(lambda word: word != "--", argv)  # another program's command follows
        assert {word.partition("=")[0] for word in ours if word.startswith("--")} <= known


def anchors_of(page):
    """As GitHub makes them from the headings."""
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    headings = re.findall(r"(?m)^#+ (.*)", prose)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """Each link within the repository, as a path and an anchor."""
    for file, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text()):
        yield (page.parent / file).resolve() if file else page, anchor


@each(PAGES)
def test_links_and_make_targets_exist(page):
    for file, anchor in links_of(page):
        assert file.exists()
        assert not anchor or anchor in anchors_of(file), file
    targets = re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text())
    assert set(re.findall(r"(?m)(?:^|`)make ([\w-]+)", page.read_text())) <= set(targets)


def test_readme_links_to_every_page():
    readme, *manual = PAGES

    assert set(manual) - {file for file, _ in links_of(readme)} == set()


def test_quoted_code_is_in_its_file():
    manual = "".join(page.read_text() for page in PAGES)
    quotes = re.findall(r"(?s)<!-- from: (\S+) -->\n```\w+\n(.*?)```", manual)

    assert quotes
    assert [file for file, code in quotes if code not in (ROOT / file).read_text()] == []


def test_target_files_have_real_keys(tmp_path):
    manual = "".join(page.read_text() for page in PAGES)
    blocks = re.findall(r"(?s)```yaml\n(.*?)```", manual)
    targets = [block for block in blocks if "kind: Target" in block]
    file = tmp_path / "target.yaml"

    assert targets
    for text in targets:
        file.write_text(text)
        registry.target_loader().read(str(file))  # raises on an unknown key or a wrong shape


def keys_of(*models):
    keys = {field.alias for model in models for field in model.model_fields.values()}
    return keys - {"apiVersion", "kind", "profiles", "reference"}  # the frame of a file, and our own images


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("fixtures.md", pytest_spurconform.__all__),
        ("targets.md", keys_of(schema.Target, schema.ProfileSpec, schema.ComponentSpec)),
        ("writing-a-profile.md", [field.name for field in dataclasses.fields(pytest_spurconform.Profile)]),
        ("sweep.md", get_args(plan.Fault)),
        ("judging.md", [rule.name for rule in allowed.RULES + allowed.PATH_RULES]),
    ],
    ids=["public names", "keys of a target", "fields of a profile", "faults", "allowed differences"],
)
def test_page_lists_every_name(page, names):
    text = (ROOT / "docs" / page).read_text()

    assert [name for name in names if not re.search(rf"[`.\[]{name}[`\]]", text)] == []


def test_catalogue_is_current(capsys):
    cli.main(["list", "--markdown"])

    assert capsys.readouterr().out == (ROOT / "docs/catalogue.md").read_text(), (
        "run: spurconform list --markdown > docs/catalogue.md"
    )
