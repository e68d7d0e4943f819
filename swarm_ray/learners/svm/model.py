"""A fitted SVM, as plain arrays."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from swarm_ray.core.matrix import is_sparse
from swarm_ray.learners.base import State
from swarm_ray.learners.model import Model, OnnxAnswer, matrix_arrays
from swarm_ray.learners.saved import FINITE, Saved

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Tensor

ENTRIES_AT_ONCE = 2**21


def class_scores(votes: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """As scikit-learn's `decision_function`: votes, with less than half a vote for confidence."""
    if votes.shape[-1] == 2:
        return confidence
    return votes + confidence / (3 * (np.abs(confidence) + 1))


@dataclass(frozen=True)
class SvmModel(Model):
    """`alpha`, `bias` and `class_start` mean what they do in `Solutions`, for one problem."""

    vectors: Any  # the support vectors by class: an array, or CSR
    class_start: np.ndarray
    alpha: np.ndarray
    bias: np.ndarray
    present: np.ndarray
    gamma: float  # 0 for the linear kernel

    keeps_rows = True

    def predict(self, values: Any) -> tuple[np.ndarray, np.ndarray]:
        n_classes = len(self.present)
        votes, confidence = np.empty((2, values.shape[0], n_classes))
        met = np.outer(self.present, self.present)
        later = np.tri(n_classes, k=-1, dtype=bool)  # wins a tie, as in LIBSVM
        step = max(ENTRIES_AT_ONCE // (self.vectors.shape[0] + n_classes**2), 1)
        for first in range(0, values.shape[0], step):
            rows = slice(first, first + step)
            decisions = self._decisions(values[rows]) * met
            wins = met & ((decisions > 0) | ((decisions == 0) & later))
            votes[rows], confidence[rows] = wins.sum(axis=2) - ~self.present, decisions.sum(axis=2)
        return votes.argmax(axis=1), class_scores(votes, confidence)

    def _decisions(self, values: Any) -> np.ndarray:
        """(rows, a, b): above 0 where class a beats class b."""
        distances = _squared_distances(values, self.vectors)
        distances *= -self.gamma if self.gamma else -0.5
        kernel = np.exp(distances, out=distances) if self.gamma else distances
        spans = map(slice, self.class_start[:-1], self.class_start[1:])
        sums = np.stack([kernel[:, span] @ self.alpha[:, span].T for span in spans], axis=1)
        return sums - sums.transpose(0, 2, 1) + self.bias

    def to_onnx(self, values: "Tensor", sparse: bool) -> OnnxAnswer:
        graph, n_classes = values.graph, len(self.present)
        vectors = graph.constant(self.vectors.T)
        distances = values.squared_length(1) + vectors.squared_length(0) - (values @ vectors) * 2.0
        kernel = (distances * -self.gamma).op("Exp") if self.gamma else distances * -0.5
        by_class = [
            kernel.take(own, axis=1) @ self.alpha[:, own].T
            if len(own)
            else kernel.take([0] * n_classes, axis=1) * 0.0
            for own in map(np.arange, self.class_start[:-1], self.class_start[1:])
        ]
        sums = graph.join([each.expand(1) for each in by_class])
        met, later = np.outer(self.present, self.present), np.tri(n_classes, k=-1)
        decisions = (sums - sums.op("Transpose", perm=[0, 2, 1]) + self.bias) * met.astype(float)
        wins = decisions.op("Equal", 0.0).where(later * met, decisions.op("Greater", 0.0).cast())
        votes = wins.sum(2, keepdims=False) - (~self.present).astype(float)
        confidence = decisions.sum(2, keepdims=False)
        if n_classes == 2:
            return OnnxAnswer(confidence, votes)
        return OnnxAnswer(votes + confidence / ((confidence.op("Abs") + 1.0) * 3.0), votes)

    def state(self) -> State:
        others = ("class_start", "alpha", "bias", "present", "gamma")
        arrays = {name: np.asarray(getattr(self, name)) for name in others}
        return arrays | matrix_arrays("vectors", self.vectors)


def load(saved: Saved) -> SvmModel:
    vectors, n_classes = saved.matrix("vectors"), saved.task.n_classes
    return SvmModel(
        vectors,
        saved.array("class_start", int, n_classes + 1, within=(0, vectors.shape[0])),
        saved.array("alpha", float, n_classes, vectors.shape[0]),
        saved.array("bias", float, n_classes, n_classes),
        saved.array("present", bool, n_classes),
        float(saved.array("gamma", float, within=(0, FINITE[1]))),
    )


def _squared_distances(values: Any, vectors: Any) -> np.ndarray:
    if is_sparse(values):
        distances = (values @ vectors.T).toarray()
        norms = [np.asarray(each.multiply(each).sum(axis=1)).ravel() for each in (values, vectors)]
    else:
        distances = values @ vectors.T
        norms = [np.einsum("ij,ij->i", each, each) for each in (values, vectors)]
    distances *= -2
    distances += norms[0][:, None]
    distances += norms[1]
    return distances
