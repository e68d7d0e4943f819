"""Multinomial naive Bayes: the settings, the cross-validator and the fitted model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from swarm_ray.kernels.folds import Folds
from swarm_ray.kernels.jit import readonly
from swarm_ray.kernels.postings import Postings
from swarm_ray.kernels.simd import aligned_empty
from swarm_ray.learners.base import FoldScaling, NoFastPath, Predictions, Training
from swarm_ray.learners.bayes.logs import WIDTH
from swarm_ray.learners.bayes.posterior import (
    class_totals,
    log_shares,
    parts,
    posterior,
    posterior_onnx,
    record,
)
from swarm_ray.learners.bayes.term_counts import joint_log_likelihoods
from swarm_ray.learners.compiled import CompiledLearner
from swarm_ray.learners.model import Model, OnnxAnswer

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Tensor


def _as_counts(values: Any, signed: np.ndarray) -> Any:
    """The negative values of each `signed` column count as a term of their own, after the rest."""
    values = sparse.csr_array(values)
    if not (values.data < 0).any() and not len(signed):
        return values
    return sparse.hstack([values.maximum(0), (-values[:, signed]).maximum(0)], "csr")


def _signed_columns(values: Any) -> np.ndarray:
    return np.unique((values < 0).nonzero()[1])


@dataclass(frozen=True)
class MultinomialBayes(CompiledLearner):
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
        if scaling is not None and scaling.center.any():
            raise NoFastPath("MultinomialNB after a scaler that shifts values has no compiled path")
        if len(signed) and not training.unit_rows:
            raise NoFastPath("MultinomialNB takes no negative values")
        return MultinomialValidator(self.alpha, training, folds, scaling, signed)

    def fit(self, training: Training) -> "MultinomialModel":
        signed = _signed_columns(training.values)
        y, shape = training.y, (training.n_classes, len(training.y))
        members = sparse.csr_array((training.target.row_weights, (y, np.arange(len(y)))), shape)
        counts = (members @ _as_counts(training.values, signed)).toarray() + self.alpha
        log_priors = log_shares(class_totals(training, np.arange(len(y))))
        return MultinomialModel(log_priors, log_shares(counts), signed)


class MultinomialValidator:
    def __init__(
        self,
        alpha: float,
        training: Training,
        folds: Folds,
        scaling: FoldScaling | None,
        signed: np.ndarray,
    ) -> None:
        self.alpha, self.y, self.folds, self.signed = alpha, training.y, folds, signed
        self.unit_rows, self.weights = training.unit_rows, training.target.row_weights
        self.postings = Postings.of(_as_counts(training.values, signed))
        totals = [class_totals(training, folds.split(fold)[0]) for fold in range(folds.n_folds)]
        self.log_priors = log_shares(np.array(totals))
        self.scales = [np.empty((0, 0))] * folds.n_rounds
        if scaling is not None:
            rounds = np.split(scaling.scale, folds.first_fold[1:-1])
            self.scales = [np.vstack([scale, scale[0]]).T.copy() for scale in rounds]

    @property
    def memory_bytes(self) -> int:
        return 8 * (2 * self.log_priors.shape[1] + 12) * len(self.y) + 80 * self.log_priors.size

    def predict(self, masks: np.ndarray, out: Predictions) -> None:
        if len(self.signed):
            masks = np.hstack([masks, masks[:, self.signed]])
        targets = (readonly(self.y), readonly(self.weights))
        shared = (*self.postings.arrays(), *targets, self.alpha, self.unit_rows)
        shape = (len(self.y), self.log_priors.shape[1])
        sums = aligned_empty((shape[0] * -(-shape[1] // WIDTH) * WIDTH,), np.float64)
        for part in parts(len(masks), 8 * shape[0] * shape[1]):
            for repeat, roles in enumerate(readonly(self.folds.fold_of_row)):
                folds = self.folds.in_round(repeat)
                log_priors = readonly(self.log_priors[folds.start : folds.stop])
                layout = (roles, folds.start, log_priors, readonly(self.scales[repeat]))
                joint = np.zeros((part.stop - part.start, *shape))
                for mask, mask_joint in zip(masks[part], joint, strict=True):
                    sums[:] = 0
                    joint_log_likelihoods(*shared, *layout, mask.nonzero()[0], sums, mask_joint)
                record(joint, self.y, part, repeat, out)


@dataclass(frozen=True)
class MultinomialModel(Model):
    log_priors: np.ndarray
    log_rates: np.ndarray  # (classes, terms)
    signed: np.ndarray

    def predict(self, values: Any) -> tuple[np.ndarray, np.ndarray]:
        return posterior(_as_counts(values, self.signed) @ self.log_rates.T + self.log_priors)

    def to_onnx(self, values: "Tensor", sparse: bool) -> OnnxAnswer:
        counts = values.op("Max", 0.0)
        if len(self.signed):
            counts = values.graph.join([counts, (counts - values).take(self.signed, axis=1)])
        return OnnxAnswer(posterior_onnx(counts @ self.log_rates.T, self.log_priors))
