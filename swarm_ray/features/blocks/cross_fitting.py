"""The target as an encoder may see it: no row's own value has a say in how that row is encoded.

Each split fits the encoder on some rows and applies it to others, and every row is in one split's
second part. A last fit on all the rows serves new rows. The arrays here have a line for each of
those fits, in that order.
"""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:  # reading a saved encoder should not import SciPy
    from swarm_ray.resampling import Resampling
    from swarm_ray.tasks import Target

N_FOLDS = 5
CLEAR = 4.0  # standard errors, from which an effect is taken to be real
LIKELY = 2.0  # below so many, a component is not worth its noise and its time


class Totals(NamedTuple):
    """Over the rows that each fit learns from, by level."""

    counts: np.ndarray  # (fits, levels)
    weights: np.ndarray  # (fits, levels)
    sums: np.ndarray  # (fits, levels, outputs): of the weighted deviations from that fit's mean


class CrossFitting:
    def __init__(self, target: "Target", resampling: "Resampling", seed: int) -> None:
        self._target, self._resampling, self._seed = target, resampling, seed

    @cached_property
    def weights(self) -> np.ndarray:
        return self._target.row_weights / self._target.row_weights.mean()

    @cached_property
    def deviations(self) -> np.ndarray:
        """(rows, outputs): the target less its mean, scaled to a variance of 1 in all."""
        outputs = self._target.task.encoder_outputs(self._target.y)
        centred = outputs - np.average(outputs, 0, self.weights)
        return centred / (np.sqrt(self.squared_error(centred)) or 1)

    @cached_property
    def _fits(self) -> tuple[np.ndarray, np.ndarray]:
        """Whether each fit learns from each row, and the fit that encodes each row."""
        splits = self._resampling.cross_fitting(N_FOLDS, self._seed)
        learns = np.zeros((len(splits) + 1, len(self._target)), bool)
        fit_of_row = np.empty(len(self._target), np.intp)
        for number, (train, test) in enumerate(splits):
            learns[number, train], fit_of_row[test] = True, number
        learns[-1] = True
        return learns, fit_of_row

    @cached_property
    def shares(self) -> np.ndarray:
        """Of the rows, that each fit learns from."""
        return self._fits[0].mean(axis=1)

    def totals(self, codes: np.ndarray, n_levels: int) -> Totals:
        weighted = [np.ones(len(codes)), self.weights, *(self.weights * self.deviations.T)]
        sums = np.empty((len(self.shares), n_levels, len(weighted)))
        for own, learns in zip(sums, self._fits[0], strict=True):
            places = np.where(learns, codes, n_levels)
            for at, values in enumerate(weighted):
                own[:, at] = np.bincount(places, values, n_levels + 1)[:-1]
        counts, weights, sums = sums[..., 0], sums[..., 1], sums[..., 2:]
        # Earlier rows, or other runs of rows, have a mean of their own. Its distance from the
        # overall mean would be in every level's, and tell a model which split a row is in.
        means = sums.sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-300)[:, None]
        return Totals(counts, weights, sums - weights[..., None] * means[:, None])

    def out_of_fold(self, tables: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Each row's values, from (fits, levels, any), by the fit that did not learn from it."""
        return tables[self._fits[1], codes]

    def squared_error(self, errors: np.ndarray) -> float:
        return float(self.weights @ np.square(errors).sum(axis=1) / len(errors))

    def explained(self, codes: np.ndarray) -> tuple[float, int]:
        """The share of the target's variance that lies between these levels, and their number."""
        weights = np.bincount(codes, self.weights)
        used = weights > 0
        sums = np.array([np.bincount(codes, self.weights * each) for each in self.deviations.T])
        return float(np.sum(sums[:, used] ** 2 / weights[used]) / len(codes)), int(used.sum())

    def z_of_levels(self, codes: np.ndarray) -> float:
        """By how many standard errors these levels explain more than chance would (an F-test)."""
        explained, n_levels = self.explained(codes)
        between, within = max(n_levels - 1, 1), max(len(codes) - n_levels, 1)
        ratio = explained * within / between / max(1 - explained, 1e-12)
        n_outputs = max(self.deviations.shape[1] - 1, 1)  # classes' indicators add up to one
        return float((ratio - 1) / np.sqrt(2 * (1 / between + 1 / within) / n_outputs))

    def z_of_numbers(self, numbers: np.ndarray) -> float:
        """The same for a few ranges of them, and for those that are missing."""
        edges = np.nanquantile(numbers[:: len(numbers) // 5000 + 1], [0.02, 0.2, 0.5, 0.8, 0.98])
        return self.z_of_levels(np.where(np.isnan(numbers), 0, 1 + edges.searchsorted(numbers)))

    def z_of_scores(self, predicted: np.ndarray) -> float:
        """By how many standard errors these (rows, outputs) go with the target."""
        terms = self.weights * ((predicted - predicted.mean(axis=0)) * self.deviations).sum(axis=1)
        return float(terms.sum() / (np.linalg.norm(terms) or np.inf))
