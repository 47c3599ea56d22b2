"""Making a run from files that are handed in: gather them, match them to subsets, check, score and store."""
