"""The default search."""

from swarm_ray.config.base import Options


class GuidedOptions(Options):
    """The `guided` search."""
