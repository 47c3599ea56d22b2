"""Finding plugins by their entry points, and systems as `file.py:Class`."""
