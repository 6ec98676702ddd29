"""What is under test: target files and presets."""
