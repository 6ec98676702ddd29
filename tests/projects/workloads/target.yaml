apiVersion: spurconform/v1
kind: Target
implementation: {organization: tests, project: workloads, version: "1"}
profiles:
  custom:
    longLivedPods: [lasting-*]
    components:
      operator: {command: [sleep, "600"], image: example.invalid/operator}
