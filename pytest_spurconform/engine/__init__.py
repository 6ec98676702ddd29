"""Runs scenarios under faults, records them, and judges the recordings."""
