"""Where a system's code runs: worker processes, here or on a cluster."""
