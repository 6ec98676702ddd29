"""Which samples `init --from` chooses, and what it adds to them."""

from pathlib import Path

import pytest
import yaml
from layouts import binding, crd, install, names, operator, resource, role, thing

from pytest_spurconform.deploy import manifests

SIZED = {"type": "object", "properties": {"size": {"type": "integer"}}}
STORE = [resource(size=1)]
GUIDE = """\
1. Try it:
   ```sh
   kubectl apply -f - <<EOF
   apiVersion: shop.test/v1
   kind: Store
   metadata: {name: one}
   spec: {size: 1}
   EOF
   ```
"""


def titles(paths):
    return sorted(map(manifests.title_of, manifests.read_samples(paths)))


# In each, the file that must win is z.yaml or has a z in its name, so that no order of names can choose it.
@pytest.mark.parametrize(
    "files",
    [
        {
            "examples/a.yaml": STORE,
            "docs/z.yaml": STORE,
            "README.md": "kubectl apply -f https://x.test/main/docs/z.yaml",
        },
        {"examples/a.yaml": STORE, "docs/z.yaml": STORE, "docs/quickstart.md": "kubectl create -f z.yaml"},
        {"examples/big.yaml": STORE, "examples/z-minimal.yaml": STORE},
        {"examples/a-invalid.yaml": STORE, "docs/z.yaml": STORE},
        {"test/basic.yaml": STORE, "docs/z.yaml": STORE},
        {"config/samples/a.yaml": [STORE[0] | {"spec": None}], "docs/z.yaml": STORE},
        {"examples/b.yaml": [resource(storageClassName="fast")], "examples/z.yaml": STORE},
        {"examples/b.yaml": [resource(secretRef={"name": "gone"})], "examples/z.yaml": STORE},
        {"examples/basic.yaml": [resource("Shelf", storeRef={"name": "gone"})], "docs/z.yaml": STORE},
        {"examples/b.yaml": [resource(image="<IMAGE>")], "examples/z.yaml": STORE},
        {"examples/b.yaml": [resource("StoreBackup")], "examples/z.yaml": STORE},
        {"examples/b.yaml": [resource("Shelf")], "examples/z.yaml": STORE, "docs/a/b/c.yaml": STORE},
        {
            "examples/b.yaml": STORE,
            "examples/kustomization.yaml": "patches:\n- path: b.yaml",
            "docs/z.yaml": STORE,
        },
    ],
    ids=[
        "readme",
        "quick-start",
        "plain-name",
        "meant-to-fail",
        "fixture",
        "scaffold",
        "special-cluster",
        "lacks-a-secret",
        "lacks-its-parent",
        "placeholder",
        "minor-kind",
        "commonest-kind",
        "patch",
    ],
)
def test_the_plain_sample_of_the_main_kind_wins(init, files):
    spec, _ = init(operator(crd(), crd("Shelf"), crd("StoreBackup")) | files)

    assert [path.name[0] for path in spec.samples] == ["z"]


def test_sample_that_names_its_parent_by_a_bare_word_never_comes_alone(init):
    shelf = resource("Shelf", store=STORE[0]["metadata"]["name"])
    files = {"examples/basic.yaml": [shelf], "docs/a/b/store.yaml": STORE}

    spec, _ = init(operator(crd(), crd("Shelf")) | files)

    assert "store.yaml" in [path.name for path in spec.samples]


def test_field_that_its_description_calls_the_name_of_another_kind_is_a_reference(init):
    where = {"type": "string", "description": "The name of a Store to stand in."}
    placed = {"type": "object", "properties": {"place": {"type": "object", "properties": {"in": where}}}}
    files = {"examples/basic.yaml": [resource("Shelf", place={"in": "gone"})], "docs/a/b/z.yaml": STORE}

    spec, _ = init(operator(crd(), crd("Shelf", spec=placed)) | files)

    assert [path.name for path in spec.samples] == ["z.yaml"]


def test_sample_that_needs_one_which_the_crds_refuse_is_passed_over(init):
    shelf = resource("Shelf", storeRef={"name": STORE[0]["metadata"]["name"]})
    files = {
        "examples/basic.yaml": [shelf],
        "examples/store.yaml": [resource(sise=1)],
        "docs/a/b/z.yaml": [resource("Shelf")],
    }

    spec, _ = init(operator(crd(spec=SIZED), crd("Shelf")) | files)

    assert [path.name for path in spec.samples] == ["z.yaml"]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ([resource("Stroe")], "unknown kind 'Stroe'; did you mean 'Store'?"),
        ([resource(sise=1)], "unknown field spec.sise"),
        ([resource(size="big")], "spec.size: 'big' is not of type 'integer'"),
        ([resource(group="shpo.test")], "no CRD of the operator serves Store in shpo.test/v1"),
        ("apiVersion: shop.test/v1\nkind: [", "it is not valid YAML"),
    ],
)
def test_a_sample_that_cannot_be_used_is_named_with_the_reason(init, content, reason):
    spec, said = init(operator(crd(spec=SIZED)) | {"config/samples/a.yaml": content})

    assert spec.samples == []
    assert "cannot use config/samples/a.yaml: " in said
    assert reason in said


def test_what_the_sample_names_comes_with_it(init):
    sample = resource(
        passwordSecret="pass", serviceAccountName="clerk", menu={"name": "menu"}, shelfRef={"name": "top"}
    )
    files = {
        "examples/minimal.yaml": [sample],
        "examples/menu.yaml": [thing("ConfigMap", "menu")],
        "examples/unrelated.yaml": [thing("Secret", "unrelated")],
        "examples/more/shelves.yaml": [resource("Shelf", "top"), resource("Shelf", "bottom")],
        "secrets/pass.yaml": [thing("Secret", "pass")],
        "rbac/account.yaml": [thing("ServiceAccount", "clerk")],
        "rbac/role.yaml": [
            role("sell", kind="Role"),
            binding("sell", "sell", "clerk", "default", kind="Role"),
        ],
        "README.md": "kubectl apply -f examples/minimal.yaml",
    }

    spec, _ = init(operator(crd(), crd("Shelf")) | files)

    assert titles(spec.samples) == [
        "ConfigMap/menu",
        "Role/sell",
        "RoleBinding/sell",
        "Secret/pass",
        "ServiceAccount/clerk",
        "Shelf/top",
        "Store/one",
    ]


def test_an_account_beside_the_operator_is_copied_to_where_the_sample_goes(init):
    clerk = [
        thing("ServiceAccount", "clerk"),
        role("sell", kind="Role"),
        binding("sell", "sell", "clerk", kind="Role"),
    ]

    spec, _ = init(
        {"deploy/all.yaml": [crd(), *install(), *clerk], "a.yaml": [resource(serviceAccount="clerk")]}
    )

    assert titles(spec.samples) == ["Role/sell", "RoleBinding/sell", "ServiceAccount/clerk", "Store/one"]
    assert "${namespace}" not in Path("target-samples.yaml").read_text()


def test_a_sample_that_only_the_readme_shows_is_copied_out(init):
    spec, _ = init(operator() | {"README.md": GUIDE})

    assert names(spec.samples) == ["target-samples.yaml"]
    assert manifests.read_samples(spec.samples) == STORE


def test_no_copy_is_written_over_a_users_file(init):
    _, said = init(operator() | {"README.md": GUIDE, "target-samples.yaml": "mine"})

    assert "cannot write" in said
    assert Path("target-samples.yaml").read_text() == "mine"
    assert not Path("target.yaml").exists()


def test_the_users_samples_are_taken_and_checked(init):
    files = operator(crd(spec=SIZED)) | {"examples/basic.yaml": STORE, "mine.yaml": [resource(sise=1)]}

    spec, said = init(files, "--samples=mine.yaml")

    assert names(spec.samples) == ["mine.yaml"]
    assert "a run cannot make Store/one: unknown field spec.sise" in said


def test_examples_are_the_other_files_of_that_kind_that_add_the_most(init):
    files = {f"examples/n{number}.yaml": STORE for number in range(40)}
    files["examples/basic.yaml"] = STORE
    files["examples/z.yaml"] = [resource(colour="red", secretRef={"name": "key"})]
    files["examples/key.yaml"] = [thing("Secret", "key")]
    files["examples/shelf.yaml"] = [resource("Shelf", height=1)]
    files["examples/invalid.yaml"] = [resource(weight=-1)]

    spec, _ = init(operator(crd(), crd("Shelf")) | files)

    assert len(spec.examples) == 30
    assert [path.name for path in spec.examples if not path.name.startswith("n")] == ["z.yaml", "key.yaml"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_sample_saved_on_windows_is_found(init, encoding):
    Path("a.yaml").write_text(yaml.safe_dump(STORE[0]), encoding=encoding, newline="\r\n")

    spec, _ = init(operator())

    assert manifests.read_samples(spec.samples) == STORE
