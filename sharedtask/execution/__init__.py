"""Running a system's jobs in worker processes, here or on a cluster."""
