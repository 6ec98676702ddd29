"""What tests are given: a trial, with its judge, objects and Nodes."""
