"""The controller image: one program for each profile."""
