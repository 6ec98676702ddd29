apiVersion: apps/v1
kind: Deployment
metadata: {name: controller}
spec:
  selector: {matchLabels: {app: substrate-controller}}
  template:
    metadata: {labels: {app: substrate-controller}}
    spec:
      serviceAccountName: controller
      terminationGracePeriodSeconds: 5
      securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: controller
          image: spurconform/controller
          args: [substrate, "--listen=${listen}:16443", --state-dir=/state]
          ports: [{name: grpc, containerPort: 16443}]
          readinessProbe: {tcpSocket: {port: grpc}, periodSeconds: 1}
          volumeMounts: [{name: state, mountPath: /state}]
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      volumes: [{name: state, emptyDir: {}}]
