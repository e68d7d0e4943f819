"""Whether other rows would have given the same features, and which could stand in for them."""

from collections import Counter
from heapq import nlargest

import numpy as np

from swarm_ray.matrix import FeatureMatrix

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
    """For each of `features`, the unselected ones most correlated with it, if they are close."""
    # Evenly spaced rows pin a dense correlation down well enough; a rare term needs them all.
    step = 1 if matrix.is_sparse else -(-matrix.n_rows // _MOST_ROWS)
    values = matrix.values[::step]
    n_rows, n_columns = values.shape
    if not matrix.is_sparse:
        values = values - values.mean(axis=0)
    squares = values.multiply(values) if matrix.is_sparse else values**2
    means = np.asarray(values.sum(axis=0)).ravel() / n_rows
    variances = np.asarray(squares.sum(axis=0)).ravel() / n_rows - means**2
    spreads = np.sqrt(np.where(variances > 0, variances, np.inf))
    owner = matrix.column_owners()
    columns = np.flatnonzero(np.isin(owner, features))
    unselected = ~np.isin(owner, selected)
    close: dict[int, dict[int, float]] = {}
    for block in np.array_split(columns, -(-len(columns) * n_columns // _MOST_CELLS)):
        products = values[:, block].T @ values
        products = products.toarray() if matrix.is_sparse else products
        covariances = products / n_rows - np.outer(means[block], means)
        correlations = np.abs(covariances) / np.outer(spreads[block], spreads)
        for row, column in np.argwhere((correlations >= CLOSE) & unselected):
            others, other = close.setdefault(int(owner[block[row]]), {}), int(owner[column])
            others[other] = max(others.get(other, 0), min(float(correlations[row, column]), 1))
    return {
        feature: nlargest(_MOST_SUBSTITUTES, others.items(), key=lambda pair: pair[1])
        for feature, others in close.items()
    }
