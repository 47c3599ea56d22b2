"""Text as people write it: cutting a line into tokens, and putting their normalizations back."""
