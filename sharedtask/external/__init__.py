"""Programs that are not written in Python, as systems."""
