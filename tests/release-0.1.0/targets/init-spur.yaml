# yaml-language-server: $schema=target.schema.json
apiVersion: spurconform/v1
kind: Target
extends: spur  # what follows is laid over this preset; paths are relative to this file
implementation:  # as the report shows it
  organization: "ROCm"
  project: "spur"
  version: "${version}"
  url: "https://github.com/ROCm/spur"
variables:  # --spur-var NAME=VALUE overrides these
  version: "unspecified"
  image: ""
  crds: ""
profiles:
  spur:
    components:
      controller:
        # command: ["spurctld"]  # on the local cluster
        # image: registry.example/my-build:1.0  # on kind or an existing cluster
        # manifests: [deploy/]  # your own files or kustomization, in place of the preset's
        # chart: charts/my-build  # or a Helm chart, with `manifests: []`
        # env: {LOG_LEVEL: debug}
      operator:
        # command: ["spur-k8s-operator"]  # on the local cluster
        # image: registry.example/my-build:1.0  # on kind or an existing cluster
        # manifests: [deploy/]  # your own files or kustomization, in place of the preset's
        # chart: charts/my-build  # or a Helm chart, with `manifests: []`
        # env: {LOG_LEVEL: debug}
    timings:
      # startup: 60s  # a component becomes ready, or stops
      # reaction: 15s  # a component acts on a change that it watches
      # cleanup: 15s  # a deleted object is gone
      # recovery: 60s  # the longest that a component backs off; a sweep adds it to each wait
      # heartbeat: 30s  # the operator's heartbeat period
      # lookup: 5s  # how long the agent looks for the SpurJob that carries a job id
      # late-label: 1s  # how long SPUR-11 delays the job-id label; well under `lookup`
      # job: 30s  # a job's pod starts and ends, or its SpurJob's status follows
# timingScale: 2  # multiplies every timing, for a slow machine
# knownFailures:  # these keep CI green; the report still says nonconformant
#   SPUR-2: why, and where it is tracked
