apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  selector: {matchLabels: {app: sites}}
  template:
    metadata: {labels: {app: sites}}
    spec:
      serviceAccountName: operator
      terminationGracePeriodSeconds: 5
      securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: operator
          image: spurconform/operator
          args:
            - operator
            - --health-addr=${listen}:18080
            - --webhook-addr=${listen}:18443
            - --cert-dir=/tmp/serving-certs
            - --lease-seconds=3
            - --retry-seconds=0.2
          ports: [{name: health, containerPort: 18080}, {name: webhook, containerPort: 18443}]
          readinessProbe: {httpGet: {path: /readyz, port: health}, periodSeconds: 1}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: tls, mountPath: /tmp/serving-certs}]
      volumes: [{name: tls, secret: {secretName: webhook-tls}}]
