"""A data set to a matrix, fitted on training rows only."""

from swarm_ray.features.encoder import Encoder, extract, fit_encoder

__all__ = ["Encoder", "extract", "fit_encoder"]
