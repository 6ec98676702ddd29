apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  replicas: 2
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 10%}}  # as Substrate's worker pools have
  selector: {matchLabels: {ate.dev/worker-pool: reference}}
  template:
    metadata: {labels: {ate.dev/worker-pool: reference}}
    spec:
      terminationGracePeriodSeconds: 5
      securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: worker
          image: spurconform/worker
          args:
            - substrate
            - --controller-addr=${route.registry}
            - --listen=${listen}:16444
            - --health-addr=${listen}:18080
            - --pod-uid=$(POD_UID)
            - --pod-ip=${podIP}
            - --runtimes-file=/var/lib/ate/sandbox-runtimes.json
            - --poll-seconds=0.05
            - --retry-seconds=0.2
          env: [{name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}]
          ports: [{name: grpc, containerPort: 16444}, {name: health, containerPort: 18080}]
          readinessProbe: {httpGet: {path: /readyz, port: health}, periodSeconds: 1}
          volumeMounts: [{name: runtimes, mountPath: /var/lib/ate, readOnly: true}]
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      volumes: [{name: runtimes, emptyDir: {}}]
