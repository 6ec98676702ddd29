# NVIDIA NodeWright, v0.19.0 and later; for v0.18.x, extend it with `features: [chart-crd]`.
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
  chartCrds: ""  # what `helm template` makes of its chart, to compare with those
profiles:
  nodewright:
    features: [drain-config, chart-crd]
    components:
      operator:
        command: [nodewright-operator]
        image: ${image}
        manifests: [../nodewright/operator.yaml]
        crds: ["${chartCrds}", "${crds}"]
