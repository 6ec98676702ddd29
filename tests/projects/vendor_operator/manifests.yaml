apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - {name: v1, served: true, storage: true, schema: &any {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
    - {name: v2, served: true, storage: false, schema: *any}
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig: {service: {name: widgets, namespace: widget-system, path: /convert}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: widgets}
webhooks:
  - name: widgets.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {name: widgets, namespace: widget-system, path: /validate}}
    rules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [widgets]}]
---
apiVersion: v1
kind: Service
metadata: {name: widgets, namespace: widget-system}
spec:
  selector: {app: widgets}
  ports: [{port: 443, targetPort: https}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: widgets, namespace: widget-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: widgets}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: widgets, namespace: widget-system}]
---
apiVersion: v1
kind: Secret
metadata: {name: widgets-tls, namespace: widget-system}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: widgets, namespace: widget-system}
data: {colour: red}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: widgets, namespace: widget-system}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: widgets, namespace: widget-system}
spec:
  replicas: 2
  selector: {matchLabels: {app: widgets}}
  template:
    metadata: {labels: {app: widgets}}
    spec:
      serviceAccountName: widgets
      containers:
        - name: manager
          image: widgets
          ports: [{name: https, containerPort: 443}, {name: health, containerPort: 8081}]
          resources: {limits: {memory: 1Gi}}
          env:
            - {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
          startupProbe: {exec: {command: [/busybox/cat, /tmp/serving-certs/tls.pem]}, failureThreshold: 30}
          readinessProbe: {httpGet: {port: health}}
          lifecycle: {preStop: {httpGet: {port: health, path: /leave}}}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
            - {name: tls, mountPath: /tmp/serving-certs}
            - {name: config, mountPath: /etc/widgets}
            - {name: data, mountPath: /widget-data}
        - {name: kube-rbac-proxy, image: "quay.io/brancz/kube-rbac-proxy:v0.18.0"}
      volumes:
        - {name: scratch, emptyDir: {}}
        - {name: tls, secret: {secretName: widgets-tls}}
        - {name: config, configMap: {name: widgets}}
        - {name: data, persistentVolumeClaim: {claimName: widgets}}
