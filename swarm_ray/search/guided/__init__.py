"""The default search: rankings propose, held-out rows judge, and small steps refine.

Rankings cannot weigh prices, so where features have them, `budget.py` searches instead, unless
the table has more features than rows.
"""

from swarm_ray.config.search import SearchOptions
from swarm_ray.search.base import Search
from swarm_ray.search.guided.budget import BudgetSearch
from swarm_ray.search.guided.search import GuidedSearch
from swarm_ray.search.guided.space import GuidedSpace, Trial
from swarm_ray.search.space import SubsetSpace

__all__ = ["GuidedSearch", "GuidedSpace", "Trial", "guided_search"]


def guided_search(options: SearchOptions, space: SubsetSpace) -> Search:
    # On such a table some cheap features always fit the folds by luck, and only trials show that.
    is_wide = isinstance(space, GuidedSpace) and bool(space.trials) and not space.sparse
    return (BudgetSearch if space.cost.is_priced and not is_wide else GuidedSearch)(options, space)
