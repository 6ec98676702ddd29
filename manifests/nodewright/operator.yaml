# Serves both generations: the rules are those of Skyhook and of NodeWright together, less the webhooks'.
apiVersion: v1
kind: ServiceAccount
metadata: {name: operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "${namespace}"}
rules:
  - {apiGroups: [""], resources: [nodes, nodes/status], verbs: [get, list, watch, patch, update]}
  - {apiGroups: [""], resources: [pods, configmaps], verbs: [get, list, watch, create, patch, update, delete]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [pods/status, pods/log], verbs: [get]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create, patch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, patch, update, delete]}
  - apiGroups: [skyhook.nvidia.com, nodewright.nvidia.com]
    resources: ["*"]
    verbs: [get, list, watch, create, patch, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "${namespace}"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "${namespace}"}
subjects: [{kind: ServiceAccount, name: operator, namespace: "${namespace}"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: nodewright-operator}
spec:
  selector: {matchLabels: {app: nodewright-operator}}
  template:
    metadata: {labels: {app: nodewright-operator}}
    spec:
      serviceAccountName: operator
      terminationGracePeriodSeconds: 5
      containers:
        - name: operator
          env:
            - {name: NAMESPACE, value: "${namespace}"}
            - {name: ENABLE_WEBHOOKS, value: "false"}  # its server would listen on every interface
            - {name: METRICS_PORT, value: "${listen}:18081"}
            - {name: PROBE_PORT, value: "${listen}:18080"}
            - {name: LOG_LEVEL, value: info}
          ports: [{name: health, containerPort: 18080}]
          readinessProbe: {httpGet: {path: /readyz, port: health}, periodSeconds: 1}
