# Without a config file spurctld calls GitHub at start and binds every interface.
apiVersion: v1
kind: ConfigMap
metadata: {name: spur-config}
data:
  spur.conf: |
    cluster_name = "spurconform"
    [controller]
    raft_listen_addr = "${listen}:16821"
    max_launch_backoff_secs = 2
    dispatch_reject_cooldown_secs = 1
    [update]
    check_on_startup = false
    [metrics]
    enabled = false
    [[partitions]]
    name = "default"
    default = true
    nodes = "ALL"
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: spurctld}
spec:
  selector: {matchLabels: {app: spurctld}}
  template:
    metadata: {labels: {app: spurctld}}
    spec:
      terminationGracePeriodSeconds: 5
      containers:
        - name: spurctld
          command: [spurctld]
          args: [--config=/etc/spur/spur.conf, --state-dir=/state, "--listen=${listen}:16817"]
          ports: [{name: grpc, containerPort: 16817}]
          readinessProbe: {tcpSocket: {port: grpc}, periodSeconds: 1}
          volumeMounts: [{name: config, mountPath: /etc/spur}, {name: state, mountPath: /state}]
      volumes: [{name: config, configMap: {name: spur-config}}, {name: state, emptyDir: {}}]
