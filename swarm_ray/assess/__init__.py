"""Scores on rows that the search never saw, and what else a reader needs to trust them."""
