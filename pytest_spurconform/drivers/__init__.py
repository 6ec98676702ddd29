"""One driver for each profile: the vocabulary of its tests, and the only code that knows its wire format."""
