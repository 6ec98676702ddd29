"""The parts of small operator projects, for the tests of `init`, `doctor` and OLM bundles."""

from pathlib import Path

import yaml

GROUP = "shop.test"
RBAC = "rbac.authorization.k8s.io"
CHART = "{apiVersion: v2, name: chart, version: 1.0.0}"
OPEN = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def write(root, files):
    """A file is given as its text or as its objects. Those in a build folder are executable."""
    for name, content in files.items():
        file = root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else yaml.safe_dump_all(content))
        if {"bin", "debug", "release"} & set(Path(name).parts):
            file.chmod(0o755)


def names(paths):
    return [str(path.relative_to(Path.cwd())) for path in paths]


def thing(kind, name, api_version="v1", namespace=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def resource(kind="Store", name="one", group=GROUP, **spec):
    return thing(kind, name, f"{group}/v1", spec=spec)


def crd(kind="Store", group=GROUP, spec=OPEN):
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    plural = f"{kind.lower()}s"
    described = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    return thing("CustomResourceDefinition", f"{plural}.{group}", "apiextensions.k8s.io/v1", spec=described)


def rule(group=GROUP, resources=("*",), verbs=("*",)):
    return {"apiGroups": [group], "resources": list(resources), "verbs": list(verbs)}


def role(name, *rules, kind="ClusterRole"):
    return thing(kind, name, f"{RBAC}/v1", rules=list(rules))


def binding(name, role, account, namespace="${namespace}", kind="ClusterRole"):
    subject = {"kind": "ServiceAccount", "name": account, "namespace": namespace}
    reference = {"apiGroup": RBAC, "kind": kind, "name": role}
    return thing(f"{kind}Binding", name, f"{RBAC}/v1", roleRef=reference, subjects=[subject])


def deployment(name="manager", **container):
    pod = {"serviceAccountName": name, "containers": [{"name": "main", "image": name, **container}]}
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return thing("Deployment", name, "apps/v1", spec=spec)


def install(name="manager", rules=None, **container):
    rbac = [thing("ServiceAccount", name), role(name, *(rules or [rule()])), binding(name, name, name)]
    return [*rbac, deployment(name, **container)]


def operator(*crds, **container):
    return {"deploy/all.yaml": [*(crds or [crd()]), *install(**container)]}
