profiles:
  spur:
    features: [retries-failed-calls, survives-broken-watches, submits-once, notices-lost-jobs, names-peers, tells-nodes-apart]
    components:
      controller:
        reference: controller
        manifests: [controller.yaml]
      operator:
        reference: operator
        manifests: [rbac.yaml, operator.yaml]
        crds: [crd.yaml]
        timings:
          heartbeat: 200ms
          lookup: 1s
          poll: 100ms
          retry: 2s
          late-label: 200ms
          pending: 3s
          quiet: 500ms
          job: 20s
          recovery: 3s
