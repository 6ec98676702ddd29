apiVersion: spurconform/v1
kind: Target
implementation: {organization: example, project: on-kind, version: "1"}
profiles:
  custom:
    components:
      operator: {image: "example/operator:dev"}
