"""A whole run: files in, run folder out."""
