"""What every layer needs: errors, names, timings, options, processes and downloads."""
