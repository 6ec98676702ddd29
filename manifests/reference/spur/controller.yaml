apiVersion: apps/v1
kind: Deployment
metadata: {name: controller}
spec:
  selector: {matchLabels: {app: spur-controller}}
  template:
    metadata: {labels: {app: spur-controller}}
    spec:
      terminationGracePeriodSeconds: 5
      securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: controller
          image: spurconform/controller
          args: [spur, "--listen=${listen}:16817", --state-dir=/state, --retry-seconds=0.2, --heartbeat-timeout=10]
          ports: [{name: grpc, containerPort: 16817}]
          readinessProbe: {tcpSocket: {port: grpc}, periodSeconds: 1}
          volumeMounts: [{name: state, mountPath: /state}]
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      volumes: [{name: state, emptyDir: {}}]
