"""Where a run happens: `local`, `kind` or `existing`."""
