"""One model of a run's results, and one module for each output format."""
