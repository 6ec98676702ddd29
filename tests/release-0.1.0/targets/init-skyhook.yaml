# yaml-language-server: $schema=target.schema.json
apiVersion: spurconform/v1
kind: Target
extends: skyhook  # what follows is laid over this preset; paths are relative to this file
implementation:  # as the report shows it
  organization: "NVIDIA"
  version: "${version}"
  url: "https://github.com/NVIDIA/nodewright"
  project: "skyhook"
variables:  # --spur-var NAME=VALUE overrides these
  version: "unspecified"
  image: ""
  crds: "../kopf"
profiles:
  nodewright:
    components:
      operator:
        # command: ["nodewright-operator"]  # on the local cluster
        # image: registry.example/my-build:1.0  # on kind or an existing cluster
        # manifests: [deploy/]  # your own files or kustomization, in place of the preset's
        # chart: charts/my-build  # or a Helm chart, with `manifests: []`
        # env: {LOG_LEVEL: debug}
    features:  # what the build claims; the preset claims none
      # - node-warning-once  # a held Node gets its Warning once, not on every pass
      # - clears-while-paused  # a paused resource's Blocked condition is kept current
      # - drain-config  # the resource has `spec.drainConfig`
    timings:
      # startup: 60s  # a component becomes ready, or stops
      # reaction: 15s  # a component acts on a change that it watches
      # cleanup: 15s  # a deleted object is gone
      # recovery: 60s  # the longest that a component backs off; a sweep adds it to each wait
      # hold: 7s  # how long a held node is watched; at least three of the operator's passes
      # rollout: 60s  # a free node goes through every stage of a package
      # drain-timeout: 2s  # the `drainConfig.timeout` that NW-26 sets
# timingScale: 2  # multiplies every timing, for a slow machine
# knownFailures:  # these keep CI green; the report still says nonconformant
#   NW-2: why, and where it is tracked
