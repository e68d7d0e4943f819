"""The default search: rankings propose, held-out rows judge, and small steps refine."""

from swarm_ray.search.guided.search import GuidedSearch
from swarm_ray.search.guided.space import GuidedSpace, Trial

__all__ = ["GuidedSearch", "GuidedSpace", "Trial"]
