"""One run, with no pytest in it: its settings, its cluster and its results."""
