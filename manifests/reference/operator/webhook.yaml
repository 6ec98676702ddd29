apiVersion: v1
kind: Service
metadata: {name: webhook}
spec:
  selector: {app: sites}
  ports: [{port: 443, targetPort: webhook}]
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: self-signed}
spec: {selfSigned: {}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: webhook}
spec:
  secretName: webhook-tls
  dnsNames: ["webhook.${namespace}.svc"]
  issuerRef: {name: self-signed}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: "${namespace}"
  annotations: {cert-manager.io/inject-ca-from: "${namespace}/webhook"}
webhooks:
  - name: sites.reference.spurconform.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: "${namespace}", name: webhook}}
    rules:
      - {apiGroups: [reference.spurconform.io], apiVersions: [v1], resources: [sites], operations: [CREATE]}
