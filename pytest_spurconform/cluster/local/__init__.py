"""A real control plane as plain processes, and pods run as processes."""
