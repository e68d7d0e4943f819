"""Multinomial naive Bayes. A fold's counts are the round's, less those of its own test rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from swarm_ray.fitness.bayes.logs import WIDTH, add_log_counts
from swarm_ray.fitness.bayes.posterior import log_shares, parts, posterior, record
from swarm_ray.fitness.family import FoldScaling, Predictions, State, Training, Untuned
from swarm_ray.fitness.folds import UNUSED, Folds
from swarm_ray.fitness.jit import jit, readonly
from swarm_ray.fitness.postings import Postings
from swarm_ray.fitness.simd import aligned_empty


def _as_counts(values: Any, signed: np.ndarray) -> Any:
    """The negative values of each `signed` column count as a term of their own, after the rest."""
    values = sparse.csr_array(values)
    if not (values.data < 0).any() and not len(signed):
        return values
    return sparse.hstack([values.maximum(0), (-values[:, signed]).maximum(0)], "csr")


def _signed_columns(values: Any) -> np.ndarray:
    return np.unique((values < 0).nonzero()[1])


@dataclass(frozen=True)
class MultinomialBayes:
    alpha: float

    name = "nb"
    has_probabilities = True

    @property
    def parameters(self) -> dict[str, Any]:
        return {"likelihood": "multinomial", "alpha": self.alpha}

    def validator(
        self, training: Training, folds: Folds, scaling: FoldScaling | None
    ) -> "MultinomialValidator":
        signed = _signed_columns(training.values)
        if scaling is not None:
            raise Untuned("MultinomialNB after a scaler has no tuned path")
        if len(signed) and not training.unit_rows:
            raise Untuned("MultinomialNB takes no negative values")
        return MultinomialValidator(self.alpha, training, folds, signed)

    def fit(self, training: Training) -> "MultinomialModel":
        signed = _signed_columns(training.values)
        y, shape = training.y, (training.n_classes, len(training.y))
        members = sparse.csr_array((np.ones(len(y)), (y, np.arange(len(y)))), shape)
        counts = (members @ _as_counts(training.values, signed)).toarray() + self.alpha
        log_priors = log_shares(np.bincount(y, minlength=training.n_classes))
        return MultinomialModel(log_priors, log_shares(counts), signed)


class MultinomialValidator:
    def __init__(self, alpha: float, training: Training, folds: Folds, signed: np.ndarray) -> None:
        self.alpha, self.y, self.folds, self.signed = alpha, training.y, folds, signed
        self.unit_rows = training.unit_rows
        self.postings = Postings.of(_as_counts(training.values, signed))
        self.log_priors = log_shares(folds.class_counts(training.y, training.n_classes)[0])

    @property
    def memory_bytes(self) -> int:
        return 8 * (2 * self.log_priors.shape[1] + 12) * len(self.y) + 40 * self.log_priors.size

    def predict(self, masks: np.ndarray, out: Predictions) -> None:
        if len(self.signed):
            masks = np.hstack([masks, masks[:, self.signed]])
        shared = (*self.postings.arrays(), readonly(self.y), self.alpha, self.unit_rows)
        shape = (len(self.y), self.log_priors.shape[1])
        sums = aligned_empty((shape[0] * -(-shape[1] // WIDTH) * WIDTH,), np.float64)
        for part in parts(len(masks), 8 * shape[0] * shape[1]):
            for repeat, roles in enumerate(readonly(self.folds.fold_of_row)):
                folds = self.folds.in_round(repeat)
                log_priors = readonly(self.log_priors[folds.start : folds.stop])
                joint = np.zeros((part.stop - part.start, *shape))
                for mask, mask_joint in zip(masks[part], joint, strict=True):
                    sums[:] = 0
                    _joint(
                        *shared, roles, folds.start, log_priors, mask.nonzero()[0], sums, mask_joint
                    )
                record(joint, self.y, part, repeat, out)


@jit(fastmath={"contract"})
def _joint(
    starts: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    y: np.ndarray,
    alpha: float,
    unit_rows: bool,
    roles: np.ndarray,
    first_fold: int,
    log_priors: np.ndarray,
    chosen: np.ndarray,
    sums: np.ndarray,
    joint: np.ndarray,
) -> None:
    n_rows, n_classes = joint.shape
    n_folds, stride = len(log_priors), len(sums) // len(joint)
    factors, lengths = np.zeros(n_rows), np.zeros(n_rows)
    for column in chosen[: len(chosen) * unit_rows]:
        for posting in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
            factors[rows[posting]] += values[posting] ** 2
    # Counts by class: the whole round's first, then each fold's, then those of untested rows.
    counts, held = np.zeros((n_folds + 2) * stride), np.empty(n_rows, np.uint32)
    for row in range(n_rows):
        factor = 1 / np.sqrt(max(factors[row], 1e-300)) if unit_rows else 1.0
        factors[row] = 0.0 if roles[row] == UNUSED else factor
        held[row] = (1 + (roles[row] - first_fold if roles[row] >= 0 else n_folds)) * stride

    for column in chosen:
        first, end = np.uint64(starts[column]), np.uint64(starts[column + 1])
        for posting in range(first, end):
            row = rows[posting]
            label, value = np.uint32(y[row]), values[posting] * factors[row]
            counts[label] += value
            counts[held[row] + label] += value
            lengths[row] += value
        for at in range(0, stride, WIDTH):
            for posting in range(first, end):
                row = rows[posting]
                value = values[posting] * factors[row]
                add_log_counts(sums, row * stride + at, value, counts, at, held[row] + at, alpha)
        for posting in range(first, end):
            row = rows[posting]
            counts[np.uint32(y[row])] = counts[held[row] + np.uint32(y[row])] = 0

    for row in range(n_rows):
        counts[np.uint32(y[row])] += lengths[row]
        counts[held[row] + np.uint32(y[row])] += lengths[row]
    smoothing = alpha * len(chosen)
    for row in range(n_rows):
        for at in range(0, stride, WIDTH):
            add_log_counts(
                sums, row * stride + at, -lengths[row], counts, at, held[row] + at, smoothing
            )
        if roles[row] >= 0:
            for label in range(n_classes):
                prior = log_priors[np.uint32(roles[row] - first_fold), label]
                joint[row, label] = prior + sums[np.uint64(row * stride + label)]


@dataclass(frozen=True)
class MultinomialModel:
    log_priors: np.ndarray
    log_rates: np.ndarray  # (classes, terms)
    signed: np.ndarray

    def predict(self, values: Any) -> tuple[np.ndarray, np.ndarray]:
        return posterior(_as_counts(values, self.signed) @ self.log_rates.T + self.log_priors)

    def state(self) -> State:
        return dict(vars(self))
