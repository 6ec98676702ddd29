"""Faults on the wire: the harness's side of the proxy."""
