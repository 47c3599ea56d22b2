"""Everything that talks to MLflow. Only `client` imports it, and only when it is needed."""
