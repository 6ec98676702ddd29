profiles:
  nodewright:
    features: [node-warning-once, clears-while-paused, drain-config, quiet-log, clears-legacy-condition, chart-crd]
    components:
      operator:
        reference: operator
        manifests: [rbac.yaml, operator.yaml]
        crds: [crd.yaml, crd.yaml]  # the reference has no chart, so its one file stands for both copies
        timings: {hold: 400ms, reaction: 10s, rollout: 30s, drain-timeout: 300ms, recovery: 3s}
