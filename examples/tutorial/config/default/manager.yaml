apiVersion: v1
kind: ServiceAccount
metadata: {name: greeter, namespace: greeter-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: greeter}
rules:
  - {apiGroups: [example.spurconform.io], resources: [greetings], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [list, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: greeter}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: greeter}
subjects: [{kind: ServiceAccount, name: greeter, namespace: greeter-system}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: greeter, namespace: greeter-system}
spec:
  selector: {matchLabels: {app: greeter}}
  template:
    metadata: {labels: {app: greeter}}
    spec:
      serviceAccountName: greeter
      containers: [{name: manager, image: greeter}]
