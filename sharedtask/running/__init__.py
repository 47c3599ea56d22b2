"""Making a run from a system, and training and applying one."""
