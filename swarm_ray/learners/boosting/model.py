"""Fitted trees, as plain arrays over the input columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray.kernels.jit import jit, readonly
from swarm_ray.learners.base import State
from swarm_ray.learners.boosting.losses import as_predictions, n_outputs
from swarm_ray.matrix import is_sparse

BLOCK_CELLS = 1 << 18  # values that pass through all trees together


@dataclass(frozen=True)
class TreeEnsemble:
    """An output's score is its baseline plus a leaf of each of its trees.

    It is the quantity, the log odds of the second of two classes, or one class's input to softmax.
    """

    n_columns: int
    n_classes: int  # 0 for a quantity
    baseline: np.ndarray  # for each output
    roots: np.ndarray  # each tree's first node; tree t belongs to output t % outputs
    # For each node. A row goes left if its value is at most the threshold, which may be infinite.
    column: np.ndarray  # -1 in a leaf
    threshold: np.ndarray
    missing_left: np.ndarray
    left: np.ndarray
    right: np.ndarray
    value: np.ndarray  # of a leaf

    def predict(self, values: Any) -> tuple[np.ndarray, np.ndarray]:
        used, column = np.unique(np.append(self.column, -1), return_inverse=True)
        used, column = used[1:], column[:-1] - 1  # among the columns that some split uses
        nodes = column, self.threshold, self.missing_left, self.left, self.right, self.value
        scores = np.tile(self.baseline, (values.shape[0], 1))
        step = BLOCK_CELLS // (len(used) + 1) + 1
        for start in range(0, len(scores), step):
            block = values[start : start + step][:, used]
            block = np.ascontiguousarray(block.toarray() if is_sparse(block) else block)
            _add_leaves(*map(readonly, (block, self.roots, *nodes)), scores[start : start + step])
        predictions = as_predictions(scores.T, self.n_classes)
        return predictions.argmax(axis=1) if self.n_classes else predictions[:, 0], predictions

    def state(self) -> State:
        return {name: np.asarray(value) for name, value in vars(self).items()}


_TYPES = {
    "baseline": np.float64,
    "roots": np.int64,
    "column": np.int64,
    "threshold": np.float64,
    "missing_left": np.bool_,
    "left": np.int64,
    "right": np.int64,
    "value": np.float64,
}


def load(state: State) -> TreeEnsemble:
    """The kernel trusts the indices, so they are checked here."""
    arrays: State = {name: state[name].astype(kind).ravel() for name, kind in _TYPES.items()}
    trees = TreeEnsemble(int(state["n_columns"]), int(state["n_classes"]), **arrays)
    _, _, *lengths = map(len, arrays.values())
    if len(set(lengths)) > 1 or len(trees.baseline) != n_outputs(trees.n_classes):
        raise ValueError("the trees' arrays do not fit together")
    splits, n_nodes = np.flatnonzero(trees.column != -1), len(trees.column)
    ranges = (
        (trees.roots, 0, n_nodes),
        (trees.column, -1, trees.n_columns),
        (trees.left[splits], splits + 1, n_nodes),  # children come later, so every walk ends
        (trees.right[splits], splits + 1, n_nodes),
    )
    if not all(((low <= indices) & (indices < end)).all() for indices, low, end in ranges):
        raise ValueError("the trees' indices are out of range")
    return trees


@jit(_nrt=False)
def _add_leaves(
    values: np.ndarray,
    roots: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    missing_left: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    value: np.ndarray,
    scores: np.ndarray,
) -> None:
    for tree in range(len(roots)):
        output = tree % scores.shape[1]
        for row in range(len(values)):
            node = np.uint64(roots[tree])
            while column[node] >= 0:
                own = values[row, np.uint64(column[node])]
                goes_left = (own <= threshold[node]) | ((own != own) & missing_left[node])
                node = np.uint64(right[node] + goes_left * (left[node] - right[node]))
            scores[row, output] += value[node]
