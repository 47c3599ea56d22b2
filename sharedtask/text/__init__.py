"""From files to columns of tokens."""
