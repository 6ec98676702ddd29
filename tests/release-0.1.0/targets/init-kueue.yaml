# yaml-language-server: $schema=target.schema.json
apiVersion: spurconform/v1
kind: Target
extends: kueue  # what follows is laid over this preset; paths are relative to this file
implementation:  # as the report shows it
  organization: "kubernetes-sigs"
  project: "kueue"
  version: "${version}"
  url: "https://github.com/kubernetes-sigs/kueue"
variables:  # --spur-var NAME=VALUE overrides these
  version: "unspecified"
  image: ""
  crds: "../kopf"
profiles:
  kueue:
    components:
      operator:
        # command: ["kueue"]  # on the local cluster
        # image: registry.example/my-build:1.0  # on kind or an existing cluster
        # manifests: [deploy/]  # your own files or kustomization, in place of the preset's
        # chart: charts/my-build  # or a Helm chart, with `manifests: []`
        # env: {LOG_LEVEL: debug}
    features:  # what the build claims; the preset claims none
      # - ungates-after-failover  # a new leader ungates pods that were created while nobody led
    timings:
      # startup: 60s  # a component becomes ready, or stops
      # reaction: 15s  # a component acts on a change that it watches
      # cleanup: 15s  # a deleted object is gone
      # recovery: 60s  # the longest that a component backs off; a sweep adds it to each wait
      # follow: 3s  # a replica that does not lead has dealt with an event that it was sent
# timingScale: 2  # multiplies every timing, for a slow machine
# knownFailures:  # these keep CI green; the report still says nonconformant
#   KQ-2: why, and where it is tracked
