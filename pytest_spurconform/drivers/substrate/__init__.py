"""Substrate's vocabulary. Tests use `workers` and `rollout`; an `adapter` ties those to one build."""
