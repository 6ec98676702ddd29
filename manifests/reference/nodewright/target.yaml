profiles:
  nodewright:
    features: [node-warning-once, clears-while-paused, drain-config]
    components:
      operator:
        reference: operator
        manifests: [rbac.yaml, operator.yaml]
        crds: [crd.yaml]
        timings: {hold: 400ms, reaction: 10s, rollout: 30s, drain-timeout: 300ms, recovery: 3s}
