apiVersion: v1
kind: ServiceAccount
metadata: {name: operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "${namespace}"}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, create, delete]}
  - {apiGroups: [""], resources: [services], verbs: [create, delete]}
  - {apiGroups: [spur.amd.com], resources: [spurjobs], verbs: [get, list, watch, patch]}
  - {apiGroups: [spur.amd.com], resources: [spurjobs/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "${namespace}"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "${namespace}"}
subjects: [{kind: ServiceAccount, name: operator, namespace: "${namespace}"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: spur-k8s-operator}
spec:
  selector: {matchLabels: {app: spur-k8s-operator}}
  template:
    metadata: {labels: {app: spur-k8s-operator}}
    spec:
      serviceAccountName: operator
      terminationGracePeriodSeconds: 5
      containers:
        - name: operator
          command: [spur-k8s-operator]
          args:
            - --controller-addr=${route.controller}
            - --listen=${listen}:16818
            - --address=${podIP}
            - --health-addr=${listen}:18080
          ports: [{name: grpc, containerPort: 16818}, {name: health, containerPort: 18080}]
          readinessProbe: {httpGet: {path: /readyz, port: health}, periodSeconds: 1}
