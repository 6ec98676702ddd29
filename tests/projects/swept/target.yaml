apiVersion: spurconform/v1
kind: Target
implementation: {organization: example, project: copier, version: "${clientVersion}"}
variables: {bug: none}
knownFindings: {hot loop: the next release has a predicate}
profiles:
  custom:
    timings: {recovery: 2s}
    components:
      operator:
        command: ["${python}", copier.py]
        env: {BUG: "${bug}"}
        manifests: [rbac.yaml]
