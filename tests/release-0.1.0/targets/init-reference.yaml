# yaml-language-server: $schema=target.schema.json
apiVersion: spurconform/v1
kind: Target
extends: reference  # what follows is laid over this preset; paths are relative to this file
implementation:  # as the report shows it
  organization: "pytest-spurconform"
  project: "reference"
  version: "${suiteVersion}"
profiles:
  kueue:
    components:
      operator:
        # command: ["./my-build"]  # on the local cluster
        # image: registry.example/my-build:1.0  # on kind or an existing cluster
        # manifests: [deploy/]  # your own files or kustomization, in place of the preset's
        # chart: charts/my-build  # or a Helm chart, with `manifests: []`
        # env: {LOG_LEVEL: debug}
    features:  # what the build claims; the preset claims ungates-after-failover
      # - ungates-after-failover  # a new leader ungates pods that were created while nobody led
    timings:
      # startup: 60s  # a component becomes ready, or stops
      # reaction: 8s  # a component acts on a change that it watches
      # cleanup: 15s  # a deleted object is gone
      # recovery: 3s  # the longest that a component backs off; a sweep adds it to each wait
      # follow: 200ms  # a replica that does not lead has dealt with an event that it was sent
  nodewright:
    components:
      operator:
        # command: ["./my-build"]  # on the local cluster
        # image: registry.example/my-build:1.0  # on kind or an existing cluster
        # manifests: [deploy/]  # your own files or kustomization, in place of the preset's
        # chart: charts/my-build  # or a Helm chart, with `manifests: []`
        # env: {LOG_LEVEL: debug}
    features:  # what the build claims; the preset claims node-warning-once, clears-while-paused, drain-config
      # - node-warning-once  # a held Node gets its Warning once, not on every pass
      # - clears-while-paused  # a paused resource's Blocked condition is kept current
      # - drain-config  # the resource has `spec.drainConfig`
    timings:
      # startup: 60s  # a component becomes ready, or stops
      # reaction: 10s  # a component acts on a change that it watches
      # cleanup: 15s  # a deleted object is gone
      # recovery: 3s  # the longest that a component backs off; a sweep adds it to each wait
      # hold: 400ms  # how long a held node is watched; at least three of the operator's passes
      # rollout: 30s  # a free node goes through every stage of a package
      # drain-timeout: 300ms  # the `drainConfig.timeout` that NW-26 sets
  scheduler:
    components:
      scheduler:
        # command: ["./my-build"]  # on the local cluster
        # image: registry.example/my-build:1.0  # on kind or an existing cluster
        # manifests: [deploy/]  # your own files or kustomization, in place of the preset's
        # chart: charts/my-build  # or a Helm chart, with `manifests: []`
        # env: {LOG_LEVEL: debug}
    features:  # what the build claims; the preset claims recovers-without-relist
      # - recovers-without-relist  # it stops using a deleted Node although its watch never said so
    timings:
      # startup: 60s  # a component becomes ready, or stops
      # reaction: 10s  # a component acts on a change that it watches
      # cleanup: 15s  # a deleted object is gone
      # recovery: 3s  # the longest that a component backs off; a sweep adds it to each wait
      # placement: 5s  # a pod is bound or called Unschedulable, a retry included
  spur:
    components:
      controller:
        # command: ["./my-build"]  # on the local cluster
        # image: registry.example/my-build:1.0  # on kind or an existing cluster
        # manifests: [deploy/]  # your own files or kustomization, in place of the preset's
        # chart: charts/my-build  # or a Helm chart, with `manifests: []`
        # env: {LOG_LEVEL: debug}
      operator:
        # command: ["./my-build"]  # on the local cluster
        # image: registry.example/my-build:1.0  # on kind or an existing cluster
        # manifests: [deploy/]  # your own files or kustomization, in place of the preset's
        # chart: charts/my-build  # or a Helm chart, with `manifests: []`
        # env: {LOG_LEVEL: debug}
    timings:
      # startup: 60s  # a component becomes ready, or stops
      # reaction: 15s  # a component acts on a change that it watches
      # cleanup: 15s  # a deleted object is gone
      # recovery: 3s  # the longest that a component backs off; a sweep adds it to each wait
      # heartbeat: 200ms  # the operator's heartbeat period
      # lookup: 1s  # how long the agent looks for the SpurJob that carries a job id
      # late-label: 200ms  # how long SPUR-11 delays the job-id label; well under `lookup`
      # job: 20s  # a job's pod starts and ends, or its SpurJob's status follows
  substrate:
    components:
      controller:
        # command: ["./my-build"]  # on the local cluster
        # image: registry.example/my-build:1.0  # on kind or an existing cluster
        # manifests: [deploy/]  # your own files or kustomization, in place of the preset's
        # chart: charts/my-build  # or a Helm chart, with `manifests: []`
        # env: {LOG_LEVEL: debug}
      worker:
        # command: ["./my-build"]  # on the local cluster
        # image: registry.example/my-build:1.0  # on kind or an existing cluster
        # manifests: [deploy/]  # your own files or kustomization, in place of the preset's
        # chart: charts/my-build  # or a Helm chart, with `manifests: []`
        # env: {LOG_LEVEL: debug}
    features:  # what the build claims; the preset claims keeps-runtimes
      # - keeps-runtimes  # a worker that has reported once stays ready through later trouble
    timings:
      # startup: 60s  # a component becomes ready, or stops
      # reaction: 15s  # a component acts on a change that it watches
      # cleanup: 15s  # a deleted object is gone
      # recovery: 3s  # the longest that a component backs off; a sweep adds it to each wait
      # notice: 150ms  # the worker notices that sandbox-runtimes.json has changed
      # retry: 200ms  # the worker's longest pause after a failed call
# timingScale: 2  # multiplies every timing, for a slow machine
# knownFailures:  # these keep CI green; the report still says nonconformant
#   KQ-2: why, and where it is tracked
