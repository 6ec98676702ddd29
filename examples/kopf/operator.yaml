# The profile `operator`, on kopf's own timings: spurconform run --spur-target operator.yaml
apiVersion: spurconform/v1
kind: Target
implementation: {organization: example, project: notes, version: "1"}
profiles:
  operator:
    samples: [sample.yaml]
    edits: [edit.yaml]
    ready: jsonpath={.status.published}
    components:
      operator:
        command: ["${python}", -m, kopf, run, --standalone, --all-namespaces, notes.py]
        manifests: [manifests.yaml]
