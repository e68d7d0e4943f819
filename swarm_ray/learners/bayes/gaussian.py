"""Gaussian naive Bayes. Each fold's means and variances are computed once and serve every mask."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from swarm_ray.errors import InputError
from swarm_ray.kernels.folds import Folds
from swarm_ray.kernels.jit import jit, readonly
from swarm_ray.learners.base import FoldScaling, NoFastPath, Predictions, Training
from swarm_ray.learners.bayes.posterior import (
    class_totals,
    log_shares,
    parts,
    posterior,
    posterior_onnx,
    record,
)
from swarm_ray.learners.compiled import CompiledLearner
from swarm_ray.learners.model import Model, OnnxAnswer

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Tensor


@dataclass(frozen=True)
class GaussianBayes(CompiledLearner):
    var_smoothing: float
    # Stands in for the largest variance where every column is constant, so that the priors decide.
    # scikit-learn has none: its likelihoods are then NaN, and the first class wins.
    fallback_variance: float

    name = "nb"
    has_probabilities = True

    @property
    def parameters(self) -> dict[str, Any]:
        return {"likelihood": "gaussian", "var_smoothing": self.var_smoothing}

    def validator(
        self, training: Training, folds: Folds, scaling: FoldScaling | None
    ) -> "GaussianValidator":
        if training.is_sparse:
            raise NoFastPath("GaussianNB takes no sparse input")
        needed = 16 * folds.n_folds * (training.n_classes + 1) * training.values.shape[1]
        if needed > training.memory_budget:
            raise InputError(
                f"naive Bayes needs {needed >> 20:,} MiB for {folds.n_folds:,} folds, and a worker "
                f"has {training.memory_budget >> 20:,} MiB; raise --worker-memory"
            )
        return GaussianValidator(self, training, folds, scaling)

    def fit(self, training: Training) -> "GaussianModel":
        counts, means, variances, overall = _moments(training, np.arange(len(training.y)))
        smoothing = self.var_smoothing * (overall.max() or self.fallback_variance)
        return GaussianModel(log_shares(counts), means, variances + smoothing)


def _moments(training: Training, rows: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each class's weight, means and variances, then the variances over all the rows."""
    counts = class_totals(training, rows)
    means, variances = np.zeros((2, training.n_classes, training.values.shape[1]))
    origin = training.values[rows[0]]  # leaves a constant column exactly constant
    for label in np.flatnonzero(counts):
        own = rows[training.y[rows] == label]
        members = training.values[own]
        weights = None if training.weights is None else training.weights[own]
        members -= origin
        means[label] = np.average(members, 0, weights)
        members -= means[label]
        weighted = members if weights is None else members * weights[:, None]
        variances[label] = np.einsum("ij,ij->j", weighted, members) / counts[label]
    if training.weights is not None:  # scikit-learn smooths by the unweighted variances
        return counts, means + origin, variances, (training.values[rows] - origin).var(axis=0)
    shares = (counts / len(rows))[:, None]
    overall = (shares * (variances + (means - (shares * means).sum(axis=0)) ** 2)).sum(axis=0)
    return counts, means + origin, variances, overall


class GaussianValidator:
    def __init__(
        self, bayes: GaussianBayes, training: Training, folds: Folds, scaling: FoldScaling | None
    ) -> None:
        self.bayes, self.values, self.y, self.folds = bayes, training.values, training.y, folds
        moments = [_moments(training, folds.split(fold)[0]) for fold in range(folds.n_folds)]
        counts, self.means, self.variances, overall = map(np.array, zip(*moments, strict=True))
        self.log_priors = log_shares(counts)
        # A scaler changes nothing but the size of the smoothing term against each column.
        self.squared_scale = np.ones_like(overall) if scaling is None else scaling.scale**2
        self.overall = overall * self.squared_scale
        tested = [folds.split(fold)[1] for fold in range(folds.n_folds)]
        self.tested = np.concatenate(tested).astype(np.uint32)
        self.starts = np.cumsum([0, *map(len, tested)])

    @property
    def memory_bytes(self) -> int:
        return 8 * self.log_priors.shape[1] * (len(self.y) + 3 * self.values.shape[1])

    def predict(self, masks: np.ndarray, out: Predictions) -> None:
        moments = (self.log_priors, self.means, self.variances, self.overall, self.squared_scale)
        shared = [readonly(array) for array in (self.values, self.tested, self.starts, *moments)]
        smoothing = (self.bayes.var_smoothing, self.bayes.fallback_variance)
        shape = (len(self.y), self.log_priors.shape[1])
        for part in parts(len(masks), 8 * shape[0] * shape[1]):
            for repeat in range(self.folds.n_rounds):
                folds = self.folds.in_round(repeat)
                joint = np.zeros((part.stop - part.start, *shape))
                for mask, mask_joint in zip(masks[part], joint, strict=True):
                    chosen = mask.nonzero()[0].view(np.uintp)
                    _joint(*shared, *smoothing, folds.start, folds.stop, chosen, mask_joint)
                record(joint, self.y, part, repeat, out)


@jit(fastmath={"reassoc", "contract"})
def _joint(
    values: np.ndarray,
    tested: np.ndarray,
    starts: np.ndarray,
    log_priors: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    overall: np.ndarray,
    squared_scale: np.ndarray,
    var_smoothing: float,
    fallback_variance: float,
    first_fold: int,
    end_fold: int,
    chosen: np.ndarray,
    joint: np.ndarray,
) -> None:
    n_classes, width = joint.shape[1], len(chosen)
    centers, precisions = np.empty((n_classes, width)), np.empty((n_classes, width))
    offsets, row_values = np.empty(n_classes), np.empty(width)
    for fold in range(first_fold, end_fold):
        largest = 0.0
        for column in chosen:
            largest = max(largest, overall[fold, column])
        smoothing = var_smoothing * (largest if largest > 0 else fallback_variance)
        for label in range(n_classes):
            logarithm, product = 0.0, 1.0
            for place in range(width):
                column = chosen[place]
                scale = squared_scale[fold, column]
                variance = variances[fold, label, column] * scale + smoothing
                centers[label, place] = means[fold, label, column]
                precisions[label, place] = 0.5 * scale / variance
                product *= variance
                if not 1e-100 < product < 1e100:  # one logarithm serves many columns
                    logarithm, product = logarithm + np.log(product), 1.0
            offsets[label] = log_priors[fold, label] - (logarithm + np.log(product)) / 2
        for test in range(starts[fold], starts[fold + 1]):
            row = tested[test]
            for place in range(width):
                row_values[place] = values[row, chosen[place]]
            for label in range(n_classes):
                total = 0.0
                for place in range(width):
                    gap = row_values[place] - centers[label, place]
                    total += gap * gap * precisions[label, place]
                joint[row, label] = offsets[label] - total


@dataclass(frozen=True)
class GaussianModel(Model):
    log_priors: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def predict(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        distances = [
            ((values - means) ** 2 / variances).sum(axis=1) + np.log(variances).sum()
            for means, variances in zip(self.means, self.variances, strict=True)
        ]
        return posterior(self.log_priors - np.column_stack(distances) / 2)

    def to_onnx(self, values: "Tensor", sparse: bool) -> OnnxAnswer:
        distances = [
            ((values - means) / np.sqrt(variances)).squared_length(1)
            for means, variances in zip(self.means, self.variances, strict=True)
        ]
        likelihoods = (values.graph.join(distances) + np.log(self.variances).sum(axis=1)) * -0.5
        return OnnxAnswer(posterior_onnx(likelihoods, self.log_priors))
