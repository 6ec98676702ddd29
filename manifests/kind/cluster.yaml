kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes: [{role: control-plane}, {role: worker}, {role: worker}]
kubeadmConfigPatches:
  # The suites make and delete Nodes and namespaces faster than the default 20 requests a second allow.
  - |
    kind: ClusterConfiguration
    controllerManager:
      extraArgs: {kube-api-qps: "200", kube-api-burst: "400"}
