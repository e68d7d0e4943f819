"""Fitted trees, as plain arrays over the input columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from swarm_ray.kernels.jit import helper, jit, readonly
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
    value: np.ndarray  # of a leaf; a split has the mean over its training rows

    def predict(self, values: Any) -> tuple[np.ndarray, np.ndarray]:
        scores = np.tile(self.baseline, (values.shape[0], 1))
        used, nodes = self._compact()
        for rows, block in _dense_blocks(values, used):
            _add_leaves(block, nodes, scores[rows])
        predictions = as_predictions(scores.T, self.n_classes)
        return predictions.argmax(axis=1) if self.n_classes else predictions[:, 0], predictions

    def importances(self, values: Any, feature_of_column: np.ndarray) -> np.ndarray:
        """How far each feature moves the score of one of these rows, in the mean (Saabas, 2014).

        Splits on noise cancel out in a row. Their gains would add up, most for many-valued noise.
        """
        used, nodes = self._compact()
        features, owners = np.unique(feature_of_column[used], return_inverse=True)
        moves, sums = np.zeros((len(self.baseline), len(features))), np.zeros(len(features))
        for _, block in _dense_blocks(values, used):
            _add_moves(block, nodes, owners, moves, sums)
        return np.bincount(features, sums / values.shape[0], feature_of_column.max() + 1)

    def state(self) -> State:
        return {name: np.asarray(value) for name, value in vars(self).items()}

    def _compact(self) -> tuple[np.ndarray, "_Nodes"]:
        """The columns that some split uses, and the trees over those alone."""
        used, column = np.unique(np.append(self.column, -1), return_inverse=True)
        arrays = vars(self) | {"column": column[:-1] - 1}
        return used[1:], _Nodes(*(readonly(arrays[name]) for name in _Nodes._fields))


class _Nodes(NamedTuple):
    roots: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    left: np.ndarray
    right: np.ndarray
    value: np.ndarray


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


def _dense_blocks(values: Any, columns: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    step = BLOCK_CELLS // (len(columns) + 1) + 1
    for start in range(0, values.shape[0], step):
        block = values[start : start + step][:, columns]
        block = block.toarray() if is_sparse(block) else block
        yield slice(start, start + step), readonly(np.ascontiguousarray(block, np.float64))


@helper(_nrt=False, forceinline=True)
def _child(nodes: _Nodes, node: Any, row: np.ndarray) -> Any:
    value, right = row[np.uint64(nodes.column[node])], nodes.right[node]
    goes_left = (value <= nodes.threshold[node]) | ((value != value) & nodes.missing_left[node])
    return np.uint64(right + goes_left * (nodes.left[node] - right))


@jit(_nrt=False)
def _add_leaves(values: np.ndarray, nodes: _Nodes, scores: np.ndarray) -> None:
    for tree in range(len(nodes.roots)):
        output = tree % scores.shape[1]
        for row in range(len(values)):
            node = np.uint64(nodes.roots[tree])
            while nodes.column[node] >= 0:
                node = _child(nodes, node, values[row])
            scores[row, output] += nodes.value[node]


@jit(_nrt=False)
def _add_moves(
    values: np.ndarray, nodes: _Nodes, owners: np.ndarray, moves: np.ndarray, sums: np.ndarray
) -> None:
    for row in range(len(values)):
        for tree in range(len(nodes.roots)):
            node, output = np.uint64(nodes.roots[tree]), tree % len(moves)
            while nodes.column[node] >= 0:
                child = _child(nodes, node, values[row])
                moves[output, owners[nodes.column[node]]] += nodes.value[child] - nodes.value[node]
                node = child
        for output in range(len(moves)):
            for feature in range(len(sums)):
                sums[feature] += abs(moves[output, feature])
                moves[output, feature] = 0
