profiles:
  scheduler:
    features: [recovers-without-relist]
    components:
      scheduler:
        reference: controller
        manifests: [scheduler.yaml]
        timings: {placement: 5s, reaction: 10s, recovery: 3s}
