# Kueue, without its webhooks. On `local` it finds kueue on PATH.
apiVersion: spurconform/v1
kind: Target
implementation:
  organization: kubernetes-sigs
  project: kueue
  version: ${version}
  url: https://github.com/kubernetes-sigs/kueue
variables:
  version: unspecified
  image: ""  # for kind and existing
  crds:      # the build's config/components/crd/bases
profiles:
  kueue:
    components:
      operator:
        command: [kueue]
        image: ${image}
        manifests: [../kueue/rbac.yaml, ../kueue/operator.yaml]
        crds: ["${crds}"]
