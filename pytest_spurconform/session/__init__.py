"""The plugin once it is awake: what a run holds, and its pytest hooks."""
