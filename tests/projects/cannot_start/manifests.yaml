apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator}}
    spec:
      serviceAccountName: absent
      containers:
        - name: main
          env:
            - {name: A, valueFrom: {configMapKeyRef: {name: settings, key: absent}}}
            - {name: B, valueFrom: {secretKeyRef: {name: spare, key: b, optional: true}}}
          readinessProbe: {httpGet: {port: health}}
        - {name: helper, image: example.invalid/helper}
      volumes:
        - {name: tls, secret: {secretName: absent}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {present: text}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: unquoted}
data: {enabled: yes}
---
apiVersion: v1
kind: Namespace
metadata:
  name: guarded
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: guarded, namespace: guarded}
spec:
  selector: {matchLabels: {app: guarded}}
  template:
    metadata: {labels: {app: guarded}}
    spec:
      containers: [{name: main}]
---
apiVersion: route.openshift.io/v1
kind: Route
metadata: {name: web}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: metrics}
---
apiVersion: v1
kind: Service
metadata: {name: hook}
spec: {selector: {app: nobody}, ports: [{port: 443}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: hook
  annotations: {cert-manager.io/inject-ca-from: "${namespace}/absent"}
webhooks:
  - name: hook.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {name: hook, namespace: "${namespace}"}}
