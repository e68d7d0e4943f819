"""How strongly each feature goes with a target, alone and in pairs.

Permutations turn these statistics into p-values. Their null distributions need not be known, but
should be alike for all features, so that no kind of feature crowds out the others.
"""

from collections.abc import Sequence

import numpy as np

from swarm_ray.core.matrix import is_sparse
from swarm_ray.relevance.design import Design
from swarm_ray.relevance.shapes import PRESENCE, Shapes

UNTESTED = -np.inf
MOST_FEATURES_WITH_CURVES = 100  # among more, only trends are paired


def alone(
    blocks: Sequence[Shapes],
    n_features: int,
    design: Design,
    targets: np.ndarray,
    correlation: float,
) -> np.ndarray:
    """(features, targets): the best of each feature's tests, as a normal deviate.

    `targets` are standardised columns, with this intraclass correlation.
    """
    weighted = (design.weights[:, None] * targets).astype(np.float32)
    skewness = design.mean(targets**2 * targets).astype(np.float32)
    best = np.full((n_features, targets.shape[1]), UNTESTED, np.float32)
    for shapes in blocks:
        variance = shapes.variance * (1 + correlation * shapes.clustering)
        z = shapes.values.T @ weighted / np.sqrt(variance, dtype=np.float32)[:, None]
        squares = _deviance(z, np.outer(shapes.skewness.astype(np.float32), skewness))
        deviates = _normal_deviate(shapes.tests @ squares, shapes.tests.sum(axis=1)[:, None])
        features, starts = np.unique(shapes.feature_of_test, return_index=True)
        best[features] = np.maximum.reduceat(deviates, starts)
    return best


def _deviance(z: np.ndarray, skewness: np.ndarray) -> np.ndarray:
    """The square of z, shrunk in its long tail as a Poisson count's deviance is.

    Otherwise a rare term in one document of a rare class would outscore any real effect.
    """
    excess = np.maximum(z * skewness, 0.01)  # the factor is 1 below this, but for rounding
    return z * z * 2 * ((1 + excess) * np.log1p(excess) - excess) / excess**2


def _normal_deviate(chi_square: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """By Wilson and Hilferty's cube root."""
    variance = 2 / (9 * freedom)
    return (np.cbrt(chi_square / freedom) - 1 + variance) / np.sqrt(variance)


class Pairs:
    """Tests the products of two features' columns, among at most `most_columns`."""

    def __init__(
        self, blocks: Sequence[Shapes], n_features: int, design: Design, most_columns: int
    ) -> None:
        self._blocks, self._design, self._most_columns = blocks, design, most_columns
        degree = 2 if n_features <= MOST_FEATURES_WITH_CURVES else 1
        columns = [
            np.flatnonzero(shapes.shape <= (PRESENCE if is_sparse(shapes.values) else degree))
            for shapes in blocks
        ]
        both = list(zip(blocks, columns, strict=True))
        self._block = np.repeat(np.arange(len(blocks)), [len(each) for each in columns])
        self._column = np.concatenate(columns)
        self._feature = np.concatenate([shapes.feature[each] for shapes, each in both])
        self._clustering = np.concatenate([shapes.clustering[each] for shapes, each in both])
        # Bonferroni's correction, on the scale of z squared: more levels are more chances.
        self._penalty = 2 * np.log(np.bincount(self._feature)[self._feature], dtype=np.float32)

    def best(self, outputs: np.ndarray, correlation: float, priority: np.ndarray) -> np.ndarray:
        """Each feature's z squared with its best partner. Those of high `priority` are tested."""
        best = np.full(len(priority), UNTESTED, np.float32)
        chosen = np.sort(np.argsort(-priority[self._feature], kind="stable")[: self._most_columns])
        if not len(chosen):
            return best
        block, column, feature = self._block[chosen], self._column[chosen], self._feature[chosen]
        values = np.hstack(
            [self._blocks[at].standardised(column[block == at]) for at in np.unique(block)]
        )
        squares = np.zeros((len(chosen), len(chosen)), np.float32)
        for output in outputs.T:
            np.maximum(squares, _studentised_products(values, output, self._design), out=squares)
        if correlation:
            clustering = self._clustering[chosen].astype(np.float32)
            squares /= 1 + np.outer(clustering, clustering * correlation / self._design.neighbours)
        squares[feature[:, None] == feature] = UNTESTED
        penalty = self._penalty[chosen]
        np.maximum.at(best, feature, (squares - penalty).max(axis=1) - penalty)
        return best


def _studentised_products(values: np.ndarray, output: np.ndarray, design: Design) -> np.ndarray:
    """z squared for the sum of `output` times each two columns.

    Its variance is the largest of three: as the terms show it, and as shuffling either column would
    make it. So noise gains nothing from a partner that has a strong effect of its own.
    """
    spread = design.variance_weights * output**2 * np.mean(design.weights**2)
    squared = values * values
    sums = (values.T * (design.weights * output).astype(np.float32)) @ values
    terms = squared * spread.astype(np.float32)[:, None]
    single = terms.sum(axis=0) + 1e-12
    variance = np.maximum(terms.T @ squared, np.maximum.outer(single, single))
    return sums * sums / variance
