"""Making a run from a system, in steps: resolve the request, plan the jobs, run them, score, store."""
