apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  selector: {matchLabels: {app: spur-operator}}
  template:
    metadata: {labels: {app: spur-operator}}
    spec:
      serviceAccountName: operator
      terminationGracePeriodSeconds: 5
      securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: operator
          image: spurconform/operator
          args:
            - spur
            - --controller-addr=${route.controller}
            - --listen=${listen}:16818
            - --address=${podIP}
            - --health-addr=${listen}:18080
            - --heartbeat-seconds=0.2
            - --lookup-seconds=1
            - --poll-seconds=0.1
          ports: [{name: grpc, containerPort: 16818}, {name: health, containerPort: 18080}]
          readinessProbe: {httpGet: {path: /readyz, port: health}, periodSeconds: 1}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
