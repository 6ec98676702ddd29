apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: heaps.bench.test}
spec:
  group: bench.test
  scope: Namespaced
  names: {kind: Heap, plural: heaps}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "${namespace}"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: operator, namespace: "${namespace}"}]
