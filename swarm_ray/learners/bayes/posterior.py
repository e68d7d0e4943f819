"""From log-likelihoods to predictions."""

from typing import TYPE_CHECKING

import numpy as np

from swarm_ray.kernels.jit import jit, readonly
from swarm_ray.learners.base import Predictions, Training

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Tensor


def class_totals(training: Training, rows: np.ndarray) -> np.ndarray:
    """The weight of each class among these rows."""
    weights = None if training.weights is None else training.weights[rows]
    return np.bincount(training.y[rows], weights, training.n_classes)


def log_shares(counts: np.ndarray) -> np.ndarray:
    """Log priors from class counts; minus infinity for a class with no rows."""
    with np.errstate(divide="ignore"):
        return np.log(counts / counts.sum(axis=-1, keepdims=True))


def posterior(joint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels and probabilities from joint log-likelihoods (rows, classes)."""
    odds = np.exp(joint - joint.max(axis=1, keepdims=True))
    return joint.argmax(axis=1).astype(np.int32), odds / odds.sum(axis=1, keepdims=True)


def posterior_onnx(likelihoods: "Tensor", log_priors: np.ndarray) -> "Tensor":
    return (likelihoods + np.maximum(log_priors, -1e30)).softmax()  # ONNX gets no infinities


def record(joint: np.ndarray, y: np.ndarray, part: slice, repeat: int, out: Predictions) -> None:
    """`posterior` for joint (masks, rows, classes), which is overwritten, into a part of `out`."""
    _subtract_best(joint, repeat, out.labels[part])
    np.exp(joint, out=joint)
    _normalise(joint, readonly(y), repeat, out.surrogate[part], out.scores[part])


@jit
def _subtract_best(joint: np.ndarray, repeat: int, labels: np.ndarray) -> None:
    for mask in range(joint.shape[0]):
        for row in range(joint.shape[1]):
            best, winner = joint[mask, row, 0], 0
            for label in range(1, joint.shape[2]):
                value = joint[mask, row, label]
                winner = label if value > best else winner
                best = value if value > best else best
            labels[mask, repeat, row] = winner
            for label in range(joint.shape[2]):
                gap = joint[mask, row, label] - best
                # Keeps exp off its slow path for underflow, and drops NaN.
                joint[mask, row, label] = gap if gap > -700.0 else -700.0


@jit
def _normalise(
    odds: np.ndarray, y: np.ndarray, repeat: int, surrogate: np.ndarray, scores: np.ndarray
) -> None:
    for mask in range(odds.shape[0]):
        for row in range(odds.shape[1]):
            total = 0.0
            for label in range(odds.shape[2]):
                total += odds[mask, row, label]
            surrogate[mask, repeat, row] = odds[mask, row, np.uint32(y[row])] / total
            for label in range(scores.shape[3]):
                scores[mask, repeat, row, label] = odds[mask, row, label] / total


def parts(n_masks: int, bytes_per_mask: int) -> list[slice]:
    """Parts of a batch that stay in the cache between the steps above."""
    step = max(1, (256 << 10) // bytes_per_mask)
    return [slice(start, min(start + step, n_masks)) for start in range(0, n_masks, step)]
