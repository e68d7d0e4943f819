"""A fitted SVM, as plain arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray.learners.base import State
from swarm_ray.matrix import checked_csr, is_sparse

ENTRIES_AT_ONCE = 2**21


def class_scores(votes: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """As scikit-learn's `decision_function`: votes, with less than half a vote for confidence."""
    if votes.shape[-1] == 2:
        return confidence
    return votes + confidence / (3 * (np.abs(confidence) + 1))


@dataclass(frozen=True)
class SvmModel:
    """`alpha`, `bias` and `class_start` mean what they do in `Solutions`, for one problem."""

    vectors: Any  # the support vectors by class: an array, or CSR
    class_start: np.ndarray
    alpha: np.ndarray
    bias: np.ndarray
    present: np.ndarray
    gamma: float  # 0 for the linear kernel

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

    def state(self) -> State:
        vectors = self.vectors
        if is_sparse(vectors):
            parts = {"data": vectors.data, "indices": vectors.indices, "indptr": vectors.indptr}
            parts["shape"] = np.array(vectors.shape)
        else:
            parts = {"vectors": vectors}
        return {
            **parts,
            "class_start": self.class_start,
            "alpha": self.alpha,
            "bias": self.bias,
            "present": self.present,
            "gamma": np.array(self.gamma),
        }


def load(state: State) -> SvmModel:
    vectors = state["vectors"] if "vectors" in state else checked_csr(state, state["shape"])
    arrays = state["class_start"], state["alpha"], state["bias"], state["present"]
    return SvmModel(vectors, *arrays, float(state["gamma"]))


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
