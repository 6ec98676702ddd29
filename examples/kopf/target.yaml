apiVersion: spurconform/v1
kind: Target
implementation: {organization: example, project: notes, version: "1"}
profiles:
  custom:
    components:
      operator:
        command: ["${python}", -m, kopf, run, --standalone, --all-namespaces, notes.py]
        env: {BACKOFF: "0.2"}  # the tests need not wait the 60 s that kopf does before a retry
        manifests: [manifests.yaml]
