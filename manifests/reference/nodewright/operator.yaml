apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  selector: {matchLabels: {app: nodewright-operator}}
  template:
    metadata: {labels: {app: nodewright-operator}}
    spec:
      serviceAccountName: operator
      terminationGracePeriodSeconds: 5
      securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: operator
          image: spurconform/operator
          args: [nodewright, "--health-addr=${listen}:18080", --recheck-seconds=0.1]
          ports: [{name: health, containerPort: 18080}]
          readinessProbe: {httpGet: {path: /readyz, port: health}, periodSeconds: 1}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
