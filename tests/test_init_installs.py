"""Which install, CRDs and program `init --from` chooses."""

import json
from pathlib import Path

import pytest
from layouts import CHART, crd, deployment, install, names, operator, resource, rule

from pytest_spurconform.deploy import manifests

NEEDS_A_VALUE = '# {{ required "give a size" .Values.size }}\n'


def chart(folder, objects):
    return {f"{folder}/Chart.yaml": CHART, f"{folder}/templates/all.yaml": objects}


def test_what_may_write_the_status_is_taken_over_what_only_reads(init):
    console = install("console", [rule(resources=["stores"])])
    files = {"a/console.yaml": console, "b/manager.yaml": install(), "crds/store.yaml": [crd()]}

    spec, said = init(files)

    assert names(spec.components["operator"].manifests) == ["b/manager.yaml"]
    assert "runners-up (--chart, --manifests): a/console.yaml" in said


def test_a_subchart_is_not_the_operator(init):
    files = chart("helm/shop", install()) | chart("helm/shop/charts/db", "") | {"crds/store.yaml": [crd()]}

    spec, said = init(files)

    assert names([spec.components["operator"].chart]) == ["helm/shop"]
    assert "charts/db" not in said


def test_an_old_release_comes_last(init):
    spec, _ = init({"1.2.0/all.yaml": [crd(), *install()], "z/now/all.yaml": [crd(), *install()]})

    assert names(spec.components["operator"].manifests) == ["z/now/all.yaml"]


@pytest.mark.parametrize("group", ["*", "{name}.test"], ids=["by-nearness", "by-rbac"])
@pytest.mark.parametrize("chosen", ["apples", "pears"])
def test_two_operators_are_never_mixed(init, chosen, group):
    files = {}
    for name, kinds in {"apples": ["Apple"], "pears": ["Pear", "Tree"]}.items():
        crds = f"{name}/crds" if group == "*" else f"crds/{name}"
        files[f"{name}/deploy/all.yaml"] = install(name, [rule(group.format(name=name))])
        files |= {f"{crds}/{kind}.yaml": [crd(kind, f"{name}.test")] for kind in kinds}
        files[f"examples/{name}.yaml"] = [resource(kinds[0], group=f"{name}.test")]

    spec, _ = init(files, "--manifests", f"{chosen}/deploy/all.yaml")

    assert all(chosen in path for path in names(spec.components["operator"].crds))
    assert names(spec.samples) == [f"examples/{chosen}.yaml"]


def test_crds_and_samples_may_be_json(init):
    files = {"deploy/all.yaml": install(), "crds/a.json": json.dumps(crd()), "b.json": json.dumps(resource())}

    spec, _ = init(files)

    assert names(spec.components["operator"].crds + spec.samples) == ["crds", "b.json"]


@pytest.mark.parametrize(
    ("values", "options"), [("shop/ci/a.yaml", []), ("mine.yaml", ["--chart=shop", "--values=mine.yaml"])]
)
def test_a_chart_that_does_not_render_bare_gets_values(init, values, options):
    files = chart("shop", [crd(), *install()]) | {
        "shop/templates/size.yaml": NEEDS_A_VALUE,
        values: "size: 1",
    }

    spec, _ = init(files, *options)

    assert names(spec.components["operator"].chart_values) == [values]


def test_a_charts_dependencies_in_the_project_are_built(init):
    wanted = "dependencies: [{name: lib, version: 1.0.0, repository: 'file://../lib'}]"
    files = chart("shop", install()) | chart("lib", [crd()])
    files["shop/Chart.yaml"] = f"{CHART[:-1]}, {wanted}}}"
    files["lib/Chart.yaml"] = CHART.replace("chart", "lib")

    spec, said = init(files)

    assert names([spec.components["operator"].chart]) == ["shop"]
    assert "CRDs:      Store\n" in said


@pytest.mark.parametrize(
    ("patched", "replicas", "how"),
    [("manager", 2, "in today's form"), ("gone", None, "without its own patches")],
)
def test_a_kustomization_that_is_refused_is_rendered_from_a_mended_copy(init, patched, replicas, how):
    kustomization = "{resources: [all.yaml], patches: [more.yaml]}"
    files = {
        "config/default/kustomization.yaml": kustomization,
        "config/default/all.yaml": [crd(), *install()],
        "config/default/more.yaml": [deployment(patched) | {"spec": {"replicas": 2}}],
    }

    spec, said = init(files)

    [workload] = [
        obj for obj in manifests.read(spec.components["operator"].manifests) if obj["kind"] == "Deployment"
    ]
    assert workload["spec"].get("replicas") == replicas
    assert how in said
    assert Path("config/default/kustomization.yaml").read_text() == kustomization


@pytest.mark.parametrize(
    ("files", "container", "command"),
    [
        ({"Dockerfile": 'FROM a\nENTRYPOINT ["/shop", "serve"]', "bin/shop": ""}, {}, "bin/shop serve"),
        (
            {"Dockerfile": 'FROM a\nENTRYPOINT ["/x", "serve"]', "bin/shop": ""},
            {"command": ["/shop", "serve"]},
            "bin/shop",
        ),
        (
            {"Dockerfile": 'FROM a\nENTRYPOINT ["/shop"]\nCMD ["help"]', "bin/shop": ""},
            {"args": ["go"]},
            "bin/shop",
        ),
        (
            {"Dockerfile": 'FROM a\nCMD ["x"]\nFROM b\nENTRYPOINT /shop', "target/debug/shop": ""},
            {},
            "target/debug/shop",
        ),
        (
            {"Dockerfile": 'FROM a\nCMD ["tini", "--", \\\n "kopf", "run", "/app/h.py"]', "src/h.py": ""},
            {},
            "kopf run src/h.py",
        ),
        (
            {"Dockerfile": 'FROM a\nENTRYPOINT ["/manager"]', "Makefile": "\tgo build -o bin/manager ."},
            {},
            "bin/manager",
        ),
        ({"ui/Dockerfile": 'FROM a\nCMD ["node", "ui.js"]'}, {}, ""),
    ],
    ids=[
        "entry-point",
        "manifest-wins",
        "args-replace-cmd",
        "last-stage",
        "script",
        "not-built",
        "another-program",
    ],
)
def test_the_command_is_the_images(init, files, container, command):
    spec, said = init(operator(**container) | files)

    assert " ".join(spec.components["operator"].command).replace(f"{Path.cwd()}/", "") == command
    assert said.endswith("  spurconform run\n" if command else "  spurconform run --spur-var binary=PATH\n")
    assert ("must build first" in said) == ("Makefile" in files)


@pytest.mark.parametrize(("key", "program"), [("chart", "helm-operator"), ("role", "ansible-operator")])
def test_operator_of_the_sdk_gets_its_program_and_the_files_of_its_image(init, key, program):
    dockerfile = (
        "FROM sdk\nCOPY --chown=1 watches.yaml ${HOME}/\nCOPY parts ${HOME}/parts\nCOPY --from=a other /"
    )
    files = {"Dockerfile": dockerfile, "watches.yaml": f"- {key}: parts/a", "parts/a/b": "", "other": ""}

    component = init(operator() | files)[0].components["operator"]

    assert component.command == [program, "run", "--watches-file=./watches.yaml"]
    assert [path.name for path in component.files] == ["watches.yaml", "parts"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--chart=nowhere"], "nowhere does not exist"),
        (["--manifests=deploy", "--values=deploy/all.yaml"], "--values is for a chart"),
        (["--samples=empty.yaml"], "there is no object in"),
    ],
)
def test_a_wrong_option_is_one_clear_error_and_no_file(init, options, cause):
    _, said = init(operator() | {"empty.yaml": ""}, *options)

    assert cause in said
    assert not Path("target.yaml").exists()


def test_a_misshapen_workload_is_one_clear_error_and_no_file(init):
    _, said = init(operator(command=1))

    assert "lacks a field or has one of the wrong type" in said
    assert not Path("target.yaml").exists()
