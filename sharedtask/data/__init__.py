"""Finding, importing, fetching and describing data."""
