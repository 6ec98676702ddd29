{{- range list "front" "back" }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ . }}
  namespace: shop-system
  annotations:
spec:
  selector: {matchLabels: {app: {{ . }}}}
  template:
    metadata: {labels: {app: {{ . }}}}
    spec:
      affinity:
      initContainers:
      terminationGracePeriodSeconds: 1
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: main
          image: shop.invalid/{{ . }}
          args: [--own]
          env:
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: tls, mountPath: /tls}]
        - name: metrics-proxy
          image: shop.invalid/metrics-proxy
      volumes:
        - {name: tls, secret: {secretName: {{ . }}-tls}}
{{- end }}
