"""What a run yields: scores, resampling, the record and the run folder."""
