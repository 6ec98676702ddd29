import json

from pytest_spurconform import cli
from pytest_spurconform.cli import doctor
from pytest_spurconform.cli.doctor.finding import Finding


def test_doctor_hides_the_secrets_of_the_target_and_its_manifests(tmp_path, monkeypatch, capsys):
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "a"},
        "stringData": {"b": "mellon-77"},
    }
    target = {
        "apiVersion": "spurconform/v1",
        "kind": "Target",
        "implementation": {"organization": "Example", "project": "mine", "version": "1"},
        "variables": {"password": "open-sesame-42"},
        "profiles": {"custom": {"components": {"operator": {"command": ["true"], "manifests": ["a.yaml"]}}}},
    }
    (tmp_path / "a.yaml").write_text(json.dumps(secret))
    (tmp_path / "target.yaml").write_text(json.dumps(target))
    refusal = Finding("PROBLEM", "custom", "it refused open-sesame-42 and mellon-77")
    monkeypatch.setattr(doctor, "_findings", lambda *given, fetch: [refusal])

    assert cli.main(["doctor", f"--spur-target={tmp_path / 'target.yaml'}"]) == 1

    assert capsys.readouterr().out.count("[redacted-") == 2
