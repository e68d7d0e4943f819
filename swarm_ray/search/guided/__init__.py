"""The default search: rankings propose, held-out rows judge, and small steps refine.

Rankings cannot weigh prices, so where features have them, `budget.py` searches instead.
"""

from swarm_ray.config.search import SearchOptions
from swarm_ray.search.base import Search
from swarm_ray.search.guided.budget import BudgetSearch
from swarm_ray.search.guided.search import GuidedSearch
from swarm_ray.search.guided.space import GuidedSpace, Trial
from swarm_ray.search.space import SubsetSpace

__all__ = ["GuidedSearch", "GuidedSpace", "Trial", "guided_search"]


def guided_search(options: SearchOptions, space: SubsetSpace) -> Search:
    return (BudgetSearch if space.cost.is_priced else GuidedSearch)(options, space)
