"""The one ordered record of what happened."""
