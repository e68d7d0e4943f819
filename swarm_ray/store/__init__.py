"""The run folder: checkpoint, result and model."""
