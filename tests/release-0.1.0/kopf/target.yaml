apiVersion: spurconform/v1
kind: Target
implementation: {organization: example, project: notes, version: "1"}
profiles:
  custom:
    components:
      operator:
        command: ["${python}", -m, kopf, run, --standalone, --all-namespaces, notes.py]
        manifests: [manifests.yaml]
