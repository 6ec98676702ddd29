# NVIDIA NodeWright, v0.19.0 and later; for v0.18.x, extend it with `features: []`.
# On `local` it finds nodewright-operator on PATH.
apiVersion: spurconform/v1
kind: Target
implementation:
  organization: NVIDIA
  project: nodewright
  version: ${version}
  url: https://github.com/NVIDIA/nodewright
variables:
  version: unspecified
  image: ""  # for kind and existing
  crds:      # the build's operator/config/crd/bases
profiles:
  nodewright:
    features: [drain-config]
    components:
      operator:
        command: [nodewright-operator]
        image: ${image}
        manifests: [../nodewright/operator.yaml]
        crds: ["${crds}"]
