profiles:
  spur:
    components:
      controller:
        reference: controller
        manifests: [controller.yaml]
      operator:
        reference: operator
        manifests: [rbac.yaml, operator.yaml]
        crds: [crd.yaml]
        timings: {heartbeat: 200ms, lookup: 1s, late-label: 200ms, pending: 3s, job: 20s, recovery: 3s}
