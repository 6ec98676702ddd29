apiVersion: spurconform/v1
kind: Target
implementation: {organization: example, project: cannot-start, version: "1"}
profiles:
  custom:
    routes:
      peer: {via: operator, to: guarded, port: grpc}
      typo: {via: operater, to: guarded, port: grpc}
    components:
      operator: {command: [no-such-program], manifests: [manifests.yaml], workload: operator}
      guarded: {command: [sleep, "600"], workload: guarded}
