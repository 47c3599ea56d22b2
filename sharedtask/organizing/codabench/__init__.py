"""`export codabench`: a competition bundle whose scoring program is this package."""
