"""The registry of profiles, and the shipped ones with their drivers."""
