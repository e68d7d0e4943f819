"""What a fitted model does with its features: for one row, and over all of them."""
