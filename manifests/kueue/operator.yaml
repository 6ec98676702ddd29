apiVersion: v1
kind: ConfigMap
metadata: {name: kueue}
data:
  config.yaml: |
    apiVersion: config.kueue.x-k8s.io/v1beta1
    kind: Configuration
    namespace: ${namespace}
    health: {healthProbeBindAddress: "${listen}:18081"}
    metrics: {bindAddress: "0"}
    webhook: {host: "${listen}", port: 18443, certDir: /etc/kueue-certificate}
    internalCertManagement: {enable: false}
    integrations: {frameworks: [batch/job]}
    leaderElection:
      leaderElect: true
      resourceName: kueue
      resourceNamespace: ${namespace}
      # About half of Kueue's defaults, since every deadline of the profile grows with the lease.
      leaseDuration: 8s
      renewDeadline: 6s
      retryPeriod: 1s
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: kueue}
spec:
  selector: {matchLabels: {app: kueue}}
  template:
    metadata: {labels: {app: kueue}}
    spec:
      serviceAccountName: operator
      terminationGracePeriodSeconds: 10
      containers:
        - name: manager
          args:
            - --config=/etc/kueue-config/config.yaml
            # The visibility server binds a fixed port on every interface, and MultiKueue reads Secrets.
            - --feature-gates=TopologyAwareScheduling=true,VisibilityOnDemand=false,MultiKueue=false
            - --zap-log-level=2
          ports: [{name: health, containerPort: 18081}]
          readinessProbe: {httpGet: {path: /readyz, port: health}, periodSeconds: 1}
          volumeMounts:
            - {name: config, mountPath: /etc/kueue-config}
            - {name: certificate, mountPath: /etc/kueue-certificate}
            # Since v0.11 Kueue opens this path, even with its metrics off.
            - {name: certificate, mountPath: /etc/kueue/metrics/certs}
      volumes:
        - {name: config, configMap: {name: kueue}}
        # No webhook is registered, yet the server needs a certificate. The proxy's is new for each deployment.
        - name: certificate
          secret:
            secretName: spurconform-proxy-operator
            items: [{key: tls.pem, path: tls.crt}, {key: tls.pem, path: tls.key}]
