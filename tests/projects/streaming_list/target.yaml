apiVersion: spurconform/v1
kind: Target
implementation: {organization: example, project: streaming-list, version: "1"}
profiles:
  custom:
    components:
      operator:
        command: ["${python}", program.py, "${namespace}"]
        manifests: [rbac.yaml]
