apiVersion: spurconform/v1
kind: Target
implementation: {organization: example, project: widgets, version: "1"}
profiles:
  custom:
    components:
      operator:
        command: ["${python}", widgets.py, "${listen}"]
        manifests: [manifests.yaml]
        omit: [Container/kube-rbac-proxy]
