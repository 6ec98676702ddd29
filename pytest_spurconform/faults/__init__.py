"""Faults on the wire: the proxy, and the harness's side of it."""
