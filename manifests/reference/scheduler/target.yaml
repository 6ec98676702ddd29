profiles:
  scheduler:
    features: [recovers-without-relist, evicts-after-not-found]
    components:
      scheduler:
        reference: controller
        manifests: [scheduler.yaml]
        timings: {placement: 5s, reaction: 10s, recovery: 3s}
