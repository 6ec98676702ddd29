"""The harness's Kubernetes client: requests, watches and port-forwards."""
