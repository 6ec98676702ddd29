"""The tutorial's commands, run as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_spurconform._base.paths import ROOT

pytestmark = pytest.mark.cluster


def test_tutorial_finds_the_bug_and_passes_after_the_fix(on_shared_cluster, tmp_path):
    page = (ROOT / "docs/tutorial.md").read_text()
    blocks = re.findall(r"(?<!-->\n)```sh\n([^`]*)```", page)
    script = "".join(f"{block}echo status $?\n" for block in blocks)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    done = subprocess.run(
        ["bash", "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True, check=False
    )

    assert re.findall(r"(?m)^status (\d+)", done.stdout) == ["0", "1", "0"], done.stdout + done.stderr
    shown = "".join(re.findall(r"```text\n(.*?)```", page, re.DOTALL)).splitlines()
    assert [line for line in shown if line not in done.stdout] == []
    assert "2 passed" in done.stdout
