"""Pipelines that were pickled with 0.1.0 or 0.2.0 name this module, and must still open."""

from swarm_ray.api.selector import SwarmSelector

__all__ = ["SwarmSelector"]
