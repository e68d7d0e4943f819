"""From each row's prediction to each fold's score and smooth criterion."""

import numpy as np

from swarm_ray.errors import InputError
from swarm_ray.kernels.folds import Folds
from swarm_ray.kernels.jit import jit, readonly
from swarm_ray.learners.base import Predictions
from swarm_ray.tasks.auc import AUC_METRICS
from swarm_ray.tasks.metrics import COUNT_METRICS, Counts


class FoldScorer:
    def __init__(
        self, metric: str, positive: int, y: np.ndarray, folds: Folds, class_weights: np.ndarray
    ) -> None:
        self.metric, self.positive, self.y, self.folds = metric, positive, y, folds
        self.class_weights = class_weights
        self.actual = folds.class_counts(y, len(class_weights))[1]
        self.needs_scores = metric in AUC_METRICS
        if self.needs_scores and ((self.actual > 0).sum(axis=1) < 2).any():
            raise InputError(
                f"{metric} is undefined on a fold whose test rows are all of one class; "
                "use fewer folds or another scoring"
            )

    @property
    def bytes_per_mask(self) -> int:
        scores = 8 * len(self.class_weights) * self.needs_scores
        return self.folds.fold_of_row.size * (13 + scores) + 64 * self.actual.size

    def allocate(self, n_masks: int) -> Predictions:
        shape = (n_masks, *self.folds.fold_of_row.shape)
        scores = np.empty((*shape, len(self.class_weights) * self.needs_scores))
        return Predictions(np.zeros(shape, np.int32), np.empty(shape), scores)

    def score(self, predictions: Predictions) -> np.ndarray:
        """As `Scores.values`."""
        values = np.zeros((len(predictions.labels), 2, self.folds.n_folds))
        hits, predicted = np.zeros((2, len(values), *self.actual.shape), np.int64)
        shared = map(readonly, (self.y, self.folds.fold_of_row, self.class_weights))
        _tally(*shared, predictions.labels, predictions.credit, hits, predicted, values)
        values[:, 1] /= (self.actual * self.class_weights).sum(axis=1)
        if not self.needs_scores:
            counts = Counts(hits, predicted, self.actual)
            values[:, 0] = COUNT_METRICS[self.metric](counts, self.positive)
            return values
        for repeat, roles in enumerate(self.folds.fold_of_row):
            for fold in self.folds.in_round(repeat):
                rows = np.flatnonzero(roles == fold)
                scores = predictions.scores[:, repeat, rows]
                values[:, 0, fold] = AUC_METRICS[self.metric](self.y[rows], scores)
        return values


@jit
def _tally(
    y: np.ndarray,
    fold_of_row: np.ndarray,
    class_weights: np.ndarray,
    labels: np.ndarray,
    credit: np.ndarray,
    hits: np.ndarray,
    predicted: np.ndarray,
    values: np.ndarray,
) -> None:
    for mask in range(len(labels)):
        for repeat in range(len(fold_of_row)):
            for row in range(len(y)):
                fold, label = fold_of_row[repeat, row], np.uint32(labels[mask, repeat, row])
                if fold >= 0:
                    actual = np.uint32(y[row])
                    hits[mask, fold, label] += label == actual
                    predicted[mask, fold, label] += 1
                    values[mask, 1, fold] += class_weights[actual] * credit[mask, repeat, row]
