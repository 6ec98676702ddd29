"""Searches for faults that no requirement names, by disturbing a scenario in one way at a time."""
