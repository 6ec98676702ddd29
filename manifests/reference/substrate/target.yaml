profiles:
  substrate:
    features: [keeps-runtimes, logs-bad-files, refuses-unknown-fields, shares-a-host-path]
    components:
      controller:
        reference: controller
        manifests: [rbac.yaml, controller.yaml]
      worker:
        reference: worker
        manifests: [worker.yaml]
        timings: {notice: 150ms, retry: 200ms, recovery: 3s}
