apiVersion: v1
kind: ServiceAccount
metadata: {name: operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "${namespace}"}
# As much as Spur's own example grants, so that a build which uses more of that is not refused.
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  - apiGroups: [""]
    resources: [configmaps, services, pods, pods/log, pods/status]
    verbs: &manage [get, list, watch, create, update, patch, delete]
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: *manage}
  - {apiGroups: [spur.amd.com], resources: [spurjobs, spurjobs/finalizers, spurjobs/status], verbs: *manage}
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
