"""A data set to a matrix, fitted on training rows only."""

from swarm_ray.features.encoder import Encoder, fit_encoder
from swarm_ray.features.extraction import extract

__all__ = ["Encoder", "extract", "fit_encoder"]
