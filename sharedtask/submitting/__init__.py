"""Handing predictions in: the phase's checks, the archive and the system's description."""
