profiles:
  kueue:
    features: [ungates-after-failover]
    components:
      operator:
        reference: operator
        manifests: [rbac.yaml, operator.yaml]
        crds: [crds.yaml]
        timings: {follow: 200ms, reaction: 8s, recovery: 3s}
