"""The worker image: one program for each profile."""
