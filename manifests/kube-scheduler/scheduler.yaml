apiVersion: v1
kind: ServiceAccount
metadata: {name: scheduler}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "${namespace}"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kube-scheduler"}
subjects: [{kind: ServiceAccount, name: scheduler, namespace: "${namespace}"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "${namespace}-volumes"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:volume-scheduler"}
subjects: [{kind: ServiceAccount, name: scheduler, namespace: "${namespace}"}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: scheduler}
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    clientConnection: {kubeconfig: /var/run/secrets/kubernetes.io/serviceaccount/kubeconfig}
    leaderElection: {leaderElect: false}
    profiles: [{schedulerName: spurconform}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: kube-scheduler}
spec:
  selector: {matchLabels: {app: kube-scheduler}}
  template:
    metadata: {labels: {app: kube-scheduler}}
    spec:
      serviceAccountName: scheduler
      terminationGracePeriodSeconds: 5
      securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: scheduler
          command: [kube-scheduler]
          args: [--config=/etc/scheduler/config.yaml, --secure-port=0, -v=2]
          volumeMounts: [{name: config, mountPath: /etc/scheduler, readOnly: true}]
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      volumes: [{name: config, configMap: {name: scheduler}}]
