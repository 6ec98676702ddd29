apiVersion: spurconform/v1
kind: Target
implementation: {organization: example, project: heap, version: "1"}
variables: {sample: null}
profiles:
  operator:
    samples: ["${sample}"]
    ready: condition=Ready
    components:
      operator: {command: ["${python}", program.py], manifests: [manifests.yaml]}
