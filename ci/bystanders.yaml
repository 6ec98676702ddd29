# What ci/check-existing puts into the cluster before a run. The names look like the suite's own on purpose.
apiVersion: v1
kind: Namespace
metadata: {name: spurconform-spur-bcdfgh}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: operator, namespace: spurconform-spur-bcdfgh}
---
apiVersion: v1
kind: Secret
metadata: {name: spurconform-proxy-operator, namespace: spurconform-spur-bcdfgh}
stringData: {password: not-yours}
---
apiVersion: v1
kind: Pod
metadata: {name: operator, namespace: spurconform-spur-bcdfgh, labels: {app: operator}}
spec:
  serviceAccountName: operator
  terminationGracePeriodSeconds: 0
  containers: [{name: main, image: IMAGE, command: [sleep, "3600"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: spurconform-bystander}
rules: [{apiGroups: [""], resources: [nodes], verbs: [get]}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: notes.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Note, plural: notes}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: example.com/v1
kind: Note
metadata: {name: keep-me, finalizers: [example.com/keep]}
