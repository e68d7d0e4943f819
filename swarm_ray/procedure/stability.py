"""Whether other rows would have given the same features, and which could stand in for them."""

from collections import Counter
from heapq import nlargest

import numpy as np

from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.learners.prepare import imputed
from swarm_ray.rankings.columns import squares

CLOSE = 0.8  # the absolute correlation from which one feature can stand in for another
_MOST_SUBSTITUTES = 3
_MOST_CELLS = 5_000_000  # of one block of correlations
_MOST_ROWS = 5000


def frequencies(selections: list[list[str]]) -> dict[str, float]:
    """The share of selections that hold each feature, commonest first."""
    counts = Counter(name for selection in selections for name in selection)
    return {name: count / len(selections) for name, count in counts.most_common()}


def stability_index(selections: list[list[str]], n_features: int) -> float | None:
    """Nogueira, Sechidis and Brown's index: 1 for equal subsets, about 0 for random ones."""
    runs, shares = len(selections), np.array(list(frequencies(selections).values()))
    density = shares.sum() / n_features
    if runs < 2 or density >= 1:
        return None
    variance = runs / (runs - 1) * np.sum(shares * (1 - shares)) / n_features
    return float(1 - variance / (density * (1 - density)))


def substitutes(
    matrix: FeatureMatrix, features: np.ndarray, selected: np.ndarray
) -> dict[int, list[tuple[int, float]]]:
    """For each of `features`, the unselected ones most correlated with it, if they are close.

    A category counts whole: each level's best correlation is weighed by that level's variance.
    """
    # Evenly spaced rows pin a dense correlation down well enough; a rare term needs them all.
    step = 1 if matrix.is_sparse else -(-matrix.n_rows // _MOST_ROWS)
    values = matrix.values[::step]
    n_rows, n_columns = values.shape
    if not matrix.is_sparse:
        values = imputed(values)
        values = values - values.mean(axis=0)
    means = np.asarray(values.sum(axis=0)).ravel() / n_rows
    variances = np.asarray(squares(values).sum(axis=0)).ravel() / n_rows - means**2
    inverses = 1 / np.where(variances > 0, variances, np.inf)
    owner = matrix.column_owners()
    starts = np.unique(owner, return_index=True)[1]
    close = {}
    for block in np.array_split(features, -(-len(features) * n_columns // _MOST_CELLS)):
        columns = np.flatnonzero(np.isin(owner, block))
        products = values[:, columns].T @ values
        products = products.toarray() if matrix.is_sparse else products
        explained = (products / n_rows - np.outer(means[columns], means)) ** 2 * inverses
        explained = np.maximum.reduceat(explained, starts, axis=1)
        explained[:, selected] = 0
        for feature in block.tolist():
            own = owner[columns] == feature
            shares = explained[own].sum(axis=0) / (variances[columns[own]].sum() or np.inf)
            others = np.flatnonzero(shares >= CLOSE**2).tolist()
            nearest = nlargest(_MOST_SUBSTITUTES, others, key=shares.__getitem__)
            close[feature] = [(other, min(float(shares[other]), 1) ** 0.5) for other in nearest]
    return close
