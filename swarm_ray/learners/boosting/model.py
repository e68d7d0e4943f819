"""Fitted trees, as plain arrays over the input columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from swarm_ray.core.matrix import as_dense
from swarm_ray.kernels.jit import helper, jit, readonly
from swarm_ray.learners.base import State
from swarm_ray.learners.model import Model, OnnxAnswer, Resolution, Summands
from swarm_ray.learners.saved import ANY, LOGARITHMS, Saved
from swarm_ray.tasks.losses import Loss
from swarm_ray.tasks.numeric_losses import SquaredError, Tweedie

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Tensor

BLOCK_CELLS = 1 << 18  # values that pass through all trees together
WORK_OF_A_TREE = 100  # the way down takes as long as so many multiplications


@dataclass(frozen=True)
class TreeEnsemble(Model):
    """An output is its baseline plus a leaf of each of its trees.

    The loss's inverse link turns the outputs into predictions.
    """

    loss: Loss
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
        scores = self.loss.inverse_link(scores.T)
        return self.loss.predictions(scores), scores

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

    def summands(self, values: Any) -> Summands | None:
        """If each tree asks about one column only."""
        of_tree, n_outputs = self.column[self.roots], len(self.baseline)
        of_node = np.repeat(of_tree, np.diff(self.roots, append=len(self.column)))
        if (self.column != of_node)[self.column >= 0].any():
            return None
        used, nodes = self._compact()
        # A tree that is a single leaf has the column -1, so it adds to one more at the end.
        sums = np.zeros((values.shape[1] + 1, n_outputs, values.shape[0], 1))
        for rows, block in _dense_blocks(values, used):
            for tree, column in enumerate(of_tree):
                alone = nodes._replace(roots=nodes.roots[tree : tree + 1])
                _add_leaves(block, alone, sums[column, tree % n_outputs, rows])
        by_column = sums[..., 0].transpose(2, 0, 1)
        return Summands(self.baseline + by_column[:, -1], by_column[:, :-1])

    @property
    def work(self) -> int:
        return WORK_OF_A_TREE * len(self.roots)

    def to_onnx(self, values: "Tensor", sparse: bool) -> OnnxAnswer:
        leaves = values.composite("SumOfLeaves", lambda _, trees: self._leaves(values), trees=self)
        outputs = leaves + self.baseline  # in float64, for targets far from zero
        return OnnxAnswer(self.loss.inverse_link_onnx(outputs))

    def _leaves(self, values: "Tensor") -> "Tensor":
        is_leaf, n_outputs, nodes = self.column < 0, len(self.baseline), np.arange(len(self.column))
        tree = np.searchsorted(self.roots, nodes, side="right") - 1
        first = self.roots[tree]
        arrays = {
            "nodes_treeids": tree,
            "nodes_nodeids": nodes - first,
            "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
            "nodes_featureids": np.maximum(self.column, 0),
            "nodes_values": _float32_thresholds(np.where(is_leaf, 0, self.threshold)),
            "nodes_missing_value_tracks_true": self.missing_left.astype(int),
            "nodes_truenodeids": np.where(is_leaf, 0, self.left - first),
            "nodes_falsenodeids": np.where(is_leaf, 0, self.right - first),
            "target_treeids": tree[is_leaf],
            "target_nodeids": (nodes - first)[is_leaf],
            "target_ids": tree[is_leaf] % n_outputs,
            "target_weights": self.value[is_leaf],
        }
        lists = {name: array.tolist() for name, array in arrays.items()}
        leaves = values.as_float32().ml_op("TreeEnsembleRegressor", n_targets=n_outputs, **lists)
        return leaves.cast()

    def resolutions(self, center: np.ndarray, spread: np.ndarray) -> Iterator[Resolution]:
        is_split = (self.column >= 0) & np.isfinite(self.threshold)
        for column in np.unique(self.column[is_split]):
            thresholds = self.threshold[is_split & (self.column == column)]
            yield Resolution(column, thresholds.mean(), np.ptp(thresholds))

    def state(self) -> State:
        arrays = {name: array for name, array in vars(self).items() if name != "loss"}
        return arrays | ({"log_link": np.array(True)} if self.loss == Tweedie(1.0) else {})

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


def load(saved: Saved) -> TreeEnsemble:
    column = saved.array("column", int, ANY, within=(-1, saved.n_columns - 1)).astype(np.int64)
    n_nodes, loss = len(column), saved.task.loss
    if "log_link" in saved.arrays and loss == SquaredError():
        loss = Tweedie(1.0)

    def nodes(name: str, length: int | None, lowest: int) -> np.ndarray:
        return saved.array(name, int, length, within=(lowest, n_nodes - 1)).astype(np.int64)

    trees = TreeEnsemble(
        loss,
        saved.array("baseline", float, loss.n_outputs, within=LOGARITHMS).astype(float),
        nodes("roots", ANY, 0),
        column,
        saved.array("threshold", float, n_nodes, within=(-np.inf, np.inf)).astype(float),
        saved.array("missing_left", bool, n_nodes),
        nodes("left", n_nodes, -1),
        nodes("right", n_nodes, -1),
        saved.array("value", float, n_nodes).astype(float),
    )
    splits = np.flatnonzero(column >= 0)
    if (np.minimum(trees.left, trees.right)[splits] <= splits).any():  # a walk would never end
        raise ValueError("a tree has a node that comes before its parent")
    return trees


def _float32_thresholds(thresholds: np.ndarray) -> np.ndarray:
    """Those that send a float32 the way that its shortest decimal form goes in float64.

    A new 0.2 lies on the threshold between 0.1 and 0.3, and rounding must not decide its side.
    """
    with np.errstate(over="ignore"):
        rounded = thresholds.astype(np.float32)
    goes_left = rounded.astype(str).astype(float) <= thresholds
    return np.where(goes_left, rounded, np.nextafter(rounded, np.float32(-np.inf)))


def _dense_blocks(values: Any, columns: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    step = BLOCK_CELLS // (len(columns) + 1) + 1
    for start in range(0, values.shape[0], step):
        block = as_dense(values[start : start + step][:, columns])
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
