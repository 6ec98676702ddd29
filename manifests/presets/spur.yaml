# ROCm Spur. On `local` it finds spurctld and spur-k8s-operator on PATH.
apiVersion: spurconform/v1
kind: Target
implementation:
  organization: ROCm
  project: spur
  version: ${version}
  url: https://github.com/ROCm/spur
variables:
  version: unspecified
  image: ""  # for kind and existing: one image that holds both programs
  crds: ""   # by default the operator prints its own
profiles:
  spur:
    components:
      controller:
        command: [spurctld]
        image: ${image}
        manifests: [../spur/controller.yaml]
      operator:
        command: [spur-k8s-operator]
        image: ${image}
        manifests: [../spur/operator.yaml]
        crds: ["${crds}"]
        crdCommand: [spur-k8s-operator, generate-crd]
