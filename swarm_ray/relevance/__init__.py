"""Every feature that carries information about the target, at a stated false discovery rate."""

from swarm_ray.relevance.discovery import find_relevant

__all__ = ["find_relevant"]
