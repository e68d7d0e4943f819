"""Classification and regression: targets and metrics."""
