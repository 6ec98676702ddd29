"""Starts, stops, restarts and replicates a profile's components."""
