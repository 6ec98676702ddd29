apiVersion: v1
kind: ServiceAccount
metadata: {name: operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "${namespace}"}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
  - {apiGroups: [nodewright.nvidia.com], resources: [nodewrights], verbs: [list, watch, patch]}
  - {apiGroups: [nodewright.nvidia.com], resources: [nodewrights/status], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "${namespace}"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "${namespace}"}
subjects: [{kind: ServiceAccount, name: operator, namespace: "${namespace}"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: stages}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch, create, deletecollection]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: stages}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: stages}
subjects: [{kind: ServiceAccount, name: operator, namespace: "${namespace}"}]
