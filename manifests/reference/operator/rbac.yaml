apiVersion: v1
kind: ServiceAccount
metadata: {name: operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "${namespace}"}
rules:
  - {apiGroups: [reference.spurconform.io], resources: [sites], verbs: [get, list, watch, update]}
  - {apiGroups: [reference.spurconform.io], resources: [sites/status], verbs: [patch]}
  - {apiGroups: [""], resources: [configmaps, pods], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [events], verbs: [create]}  # for mutants
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "${namespace}"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "${namespace}"}
subjects: [{kind: ServiceAccount, name: operator, namespace: "${namespace}"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: election}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: election}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: election}
subjects: [{kind: ServiceAccount, name: operator, namespace: "${namespace}"}]
