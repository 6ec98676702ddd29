import json
from pathlib import Path

import pytest

from pytest_spurconform._base.options import Options
from pytest_spurconform.run.config import RunConfig
from pytest_spurconform.run.provenance import fingerprint

OBJECT = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: one}\ndata: {size: small}\n"
COMPONENT = {
    "command": ["${python}", "main.py"],
    "crdCommand": ["./print-crds"],
    "manifests": ["deploy"],
    "chart": "chart",
    "env": {"SIZE": "small"},
}
TARGET = {
    "apiVersion": "spurconform/v1",
    "kind": "Target",
    "implementation": {"organization": "example", "project": "notes", "version": "1"},
    "profiles": {
        "operator": {
            "samples": ["sample.yaml"],
            "edits": ["edit.yaml"],
            "components": {"operator": COMPONENT},
        }
    },
}
FILES = {
    "target.yaml": json.dumps(TARGET),
    "main.py": "small = 1",
    "imported.py": "small = 2",
    "print-crds": "echo small",
    "e2e.sh": "echo small",
    "chart/templates/one.yaml": OBJECT,
    "deploy/one.yaml": OBJECT,
    "sample.yaml": OBJECT,
    "edit.yaml": OBJECT,
}


@pytest.fixture
def fingerprint_in(tmp_path, monkeypatch):
    def take(folder, changed=None):
        for name, content in FILES.items():
            file = tmp_path / folder / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(content.replace("small", "large") if name == changed else content)
        monkeypatch.chdir(tmp_path / folder)
        options = Options(target=str(Path("target.yaml").absolute()), cluster="local", command="./e2e.sh -v")
        return fingerprint(RunConfig(options))

    return take


def test_place_of_a_project_does_not_count(fingerprint_in):
    assert fingerprint_in("here") == fingerprint_in("some/where/else")


@pytest.mark.parametrize("name", FILES)
def test_content_of_each_file_counts(fingerprint_in, name):
    assert fingerprint_in("here") != fingerprint_in("here", changed=name)
