"""What a plugin implements: tasks, datasets, systems, metrics, and `task.toml`."""
