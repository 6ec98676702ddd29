"""The program beside each component. The images hold it, so it imports nothing of the harness."""

API_PORT = 17443
CONTROL_PORT = 17001
READY_PORT = 17002
FIRST_ROUTE_PORT = 17010
SECRETS = "/var/run/spurconform"
ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
