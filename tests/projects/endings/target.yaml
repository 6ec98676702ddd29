apiVersion: spurconform/v1
kind: Target
implementation: {organization: tests, project: nothing, version: "1"}
profiles:
  custom:
    features: [backups]
    components:
      operator: {command: [sleep, "600"]}
