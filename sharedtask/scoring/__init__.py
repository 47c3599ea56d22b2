"""Making a run from files that are handed in."""
