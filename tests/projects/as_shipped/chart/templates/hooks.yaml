apiVersion: batch/v1
kind: Job
metadata:
  name: certgen
  namespace: shop-system
  annotations: {helm.sh/hook: "pre-install,pre-upgrade"}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: create
          image: shop.invalid/kube-webhook-certgen:v1
          args: [create, "--host=back,back.$(POD_NAMESPACE).svc", --secret-name, back-tls]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: only-for-helm-test
  namespace: shop-system
  annotations: {helm.sh/hook: test}
