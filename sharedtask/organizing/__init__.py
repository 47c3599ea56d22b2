"""An organizer's jobs: releasing data, scoring every team, scoring again, and setting up a platform."""
