"""Trees as CASE expressions."""

from collections.abc import Sequence

import numpy as np

from swarm_ray.export.sql.query import INFINITY, Query, case, double, literal, total
from swarm_ray.learners.boosting.model import TreeEnsemble


def sum_of_leaves(query: Query, values: Sequence[str], trees: TreeEnsemble) -> list[str]:
    """For each output."""
    sizes = np.ones(len(trees.column), int)
    for node in np.flatnonzero(trees.column >= 0)[::-1]:
        sizes[node] = sizes[trees.left[node]] + sizes[trees.right[node]]
    # A missing value goes its way as a number beyond every threshold.
    thresholds = trees.threshold.clip(-INFINITY / 2, INFINITY / 2)
    missing = np.where(trees.missing_left, -INFINITY, INFINITY)

    def tree(node: int) -> str:
        """Only the smaller side of a split is nested, so a deep tree makes a shallow CASE."""
        branches = []
        while trees.column[node] >= 0:
            value = query.let(f"COALESCE({values[trees.column[node]]}, {literal(missing[node])})")
            left, right = trees.left[node], trees.right[node]
            sign, smaller, larger = (
                ("<=", left, right) if sizes[left] <= sizes[right] else (">", right, left)
            )
            branches.append((f"{value} {sign} {literal(thresholds[node])}", tree(smaller)))
            node = larger
        return case(branches, literal(trees.value[node]))

    n_outputs = len(trees.baseline)
    by_output = (trees.roots[output::n_outputs] for output in range(n_outputs))
    return [query.let(double(total([f"{tree(at)}\n   " for at in roots]))) for roots in by_output]
