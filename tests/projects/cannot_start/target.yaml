apiVersion: spurconform/v1
kind: Target
implementation: {organization: example, project: cannot-start, version: "1"}
profiles:
  custom:
    components:
      operator: {command: [no-such-program], manifests: [manifests.yaml], workload: operator}
      guarded: {command: [sleep, "600"], workload: guarded}
