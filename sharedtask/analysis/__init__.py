"""What follows a run: boards, significance tests, error analysis and the report."""
