"""The operator image: one program for each profile."""
