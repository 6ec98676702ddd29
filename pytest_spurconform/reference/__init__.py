"""A small, correct implementation of every profile. The harness runs it as it runs any target."""
