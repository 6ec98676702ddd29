"""The program beside each component. The images hold it, so it imports nothing of the harness."""

API_PORT = 17443
CONTROL_PORT = 17001
READY_PORT = 17002
FIRST_ROUTE_PORT = 17010
# Some clients dial the API server's Service by name, whatever their environment says. In a pod, that leads here.
SERVICE_NAMES = ("kubernetes.default.svc", "kubernetes.default.svc.cluster.local", "kubernetes.default")
SERVICE_HOST = "127.96.0.1"
SERVICE_PORT = 443
SECRETS = "/var/run/spurconform"
ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
