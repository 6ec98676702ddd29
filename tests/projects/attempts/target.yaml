apiVersion: spurconform/v1
kind: Target
implementation: {organization: example, project: flaky, version: "1"}
knownFailures: {DB-1: tracked}
profiles:
  custom:
    components:
      operator: {command: ["true"]}
