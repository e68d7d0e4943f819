"""The default search: rankings propose, held-out rows judge, and small steps refine.

Rankings cannot weigh prices, so where features have them, `budget.py` searches instead, unless
more features are affordable than there are rows.
"""

from swarm_ray.config.search import SearchOptions
from swarm_ray.search.base import Search
from swarm_ray.search.guided.budget import BudgetSearch
from swarm_ray.search.guided.search import GuidedSearch
from swarm_ray.search.guided.space import GuidedSpace, Trial
from swarm_ray.search.space import SubsetSpace

__all__ = ["GuidedSearch", "GuidedSpace", "Trial", "guided_search"]


def guided_search(options: SearchOptions, space: SubsetSpace) -> Search:
    # Among so many, some cheap features always fit the folds by luck, and only trials show that.
    is_wide = isinstance(space, GuidedSpace) and bool(space.trials)
    return (BudgetSearch if space.cost.is_priced and not is_wide else GuidedSearch)(options, space)
