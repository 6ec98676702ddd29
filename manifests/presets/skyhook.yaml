# NodeWright before v0.18.0, when it was called Skyhook. On `local` it finds nodewright-operator on PATH.
apiVersion: spurconform/v1
kind: Target
extends: nodewright
implementation:
  project: skyhook
profiles:
  nodewright:
    features: [chart-crd]
    settings: {group: skyhook.nvidia.com, kind: Skyhook}
