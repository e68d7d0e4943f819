"""One of the user's columns as a small dense block, which is kept or dropped whole."""
