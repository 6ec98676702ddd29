apiVersion: v1
kind: Namespace
metadata:
  name: shop-system
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: facts, namespace: shop-system}
data:
  version: {{ .Capabilities.KubeVersion.Version }}
  budgets: {{ .Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget" | quote }}
  query: up{namespace="${namespace}"}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: front, namespace: shop-system}
spec: {secretName: front-tls, dnsNames: [front.shop-system.svc]}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: front}
