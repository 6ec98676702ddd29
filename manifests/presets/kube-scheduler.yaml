# Kubernetes' own scheduler, as a second scheduler. By default it is the one of the cluster's version.
apiVersion: spurconform/v1
kind: Target
implementation:
  organization: Kubernetes
  project: kube-scheduler
  version: ${version}
  url: https://github.com/kubernetes/kubernetes
variables:
  version: ${clientVersion}
  binary: ${clusterBin}/kube-scheduler                    # for local
  image: registry.k8s.io/kube-scheduler:${clusterVersion}  # for kind and existing
profiles:
  scheduler:
    components:
      scheduler:
        command: ["${binary}"]
        image: ${image}
        manifests: [../kube-scheduler/scheduler.yaml]
