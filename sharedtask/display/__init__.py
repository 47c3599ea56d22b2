"""Tables, views and pages, in every format."""
