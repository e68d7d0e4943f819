"""A fitted KNN, which is its training rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from swarm_ray.core.matrix import is_sparse
from swarm_ray.kernels.folds import TRAIN_ONLY, Folds
from swarm_ray.learners.base import State
from swarm_ray.learners.knn.spaces import METRICS, make_space
from swarm_ray.learners.knn.vote import Voters
from swarm_ray.learners.model import Model, OnnxAnswer, Resolution, matrix_arrays
from swarm_ray.learners.saved import FINITE, Saved
from swarm_ray.learners.scorer import allocate
from swarm_ray.tasks import Target

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Tensor

PREDICTION_ROWS = 16_384
# Up to this many pairs of rows, a model compares them all: that is quicker than compiling the tree.
PAIRS_WITHOUT_TREE = 2e8


class KnnSettings(NamedTuple):
    neighbors: int
    weights: str
    metric: str

    @property
    def power(self) -> float:
        """Turns a distance as the kernels find it (squared, if Euclidean) into a vote."""
        return 0.0 if self.weights == "uniform" else 0.5 if self.metric == "euclidean" else 1.0


@dataclass(frozen=True)
class KnnModel(Model):
    knn: KnnSettings
    values: Any  # of equally distant rows, the earlier is the nearer
    target: Target

    keeps_rows = True

    def predict(self, values: Any) -> tuple[np.ndarray, np.ndarray]:
        loss = self.target.loss
        scores = np.empty((values.shape[0], loss.n_scores))
        use_tree = len(scores) * len(self.target) > PAIRS_WITHOUT_TREE
        for start in range(0, len(scores), PREDICTION_ROWS):
            part = slice(start, start + PREDICTION_ROWS)
            scores[part] = self._scores(values[part], use_tree)
        return loss.predictions(scores), scores

    def _scores(self, values: Any, use_tree: bool) -> np.ndarray:
        """The new rows join the training rows as the one fold of a round."""
        n_known, n_new = len(self.target), values.shape[0]
        sparse = is_sparse(values)
        if sparse:
            from scipy.sparse import vstack
        stacked = (
            vstack([self.values, values], "csr") if sparse else np.vstack([self.values, values])
        )
        space = make_space(stacked, n_known, self.knn.metric, unit_rows=sparse, use_tree=use_tree)
        roles = np.repeat(np.array([TRAIN_ONLY, 0], np.int32), [n_known, n_new])
        every_column = np.ones((1, values.shape[1]), bool)
        keys = space.search(every_column, roles, min(self.knn.neighbors, n_known), None)
        out = allocate(1, Folds(roles[None, n_known:], np.arange(2)), self.target.loss.n_scores)
        Voters(self.target, self.knn.power).predict(keys, roles, np.arange(-n_known, n_new), 0, out)
        return out.scores[0, 0]

    def to_onnx(self, values: "Tensor", sparse: bool) -> OnnxAnswer:
        graph, knn, target = values.graph, self.knn, self.target
        known = graph.constant(self.values)
        if knn.metric == "cosine":
            values, known = map(_directions, (values, known))
        known = known.op("Transpose")
        places, amounts = target.loss.contributions(target.y)

        def vote(row: "Tensor") -> "Tensor":
            differences = known - row.expand(1)
            sizes = (
                differences.op("Abs") if knn.metric == "manhattan" else differences * differences
            )
            # As in `predict`, distances that are equal in float32 tie, and the earlier row wins.
            distances = sizes.sum(0, keepdims=False).as_float32()
            k = min(knn.neighbors, len(target))
            nearest, rows = graph.ops(2, "TopK", distances, [k], largest=0)
            weights = graph.constant(target.row_weights).take(rows, axis=0)
            if knn.weights == "distance":
                closeness = _closeness(nearest.cast())
                weights *= closeness.op("Sqrt") if knn.metric == "euclidean" else closeness
            chosen = graph.constant(places).take(rows, axis=0).expand(1)
            ballots = chosen.op("Equal", np.arange(target.loss.n_scores)).cast()
            ballots *= (graph.constant(amounts).take(rows, axis=0) * weights).expand(1)
            return ballots.sum(0, keepdims=False) / weights.sum(0)

        # Row by row, since all the differences at once would be rows x training rows x columns.
        return OnnxAnswer(graph.for_each_row(values, vote))

    def resolutions(self, center: np.ndarray, spread: np.ndarray) -> Iterator[Resolution]:
        """KNN tells rows apart within the width of a neighbourhood."""
        share = (self.knn.neighbors / len(self.target)) ** (1 / len(spread))
        return super().resolutions(center, share * spread)

    def state(self) -> State:
        state = {name: np.array(value) for name, value in self.knn._asdict().items()}
        if self.target.weights is not None:
            state["row_weights"] = self.target.weights
        return state | {"y": self.target.y} | matrix_arrays("values", self.values)


def load(saved: Saved) -> KnnModel:
    if (metric := str(saved.arrays["metric"])) not in METRICS:
        raise ValueError(f"its metric {metric!r} is unknown")
    neighbors = int(saved.array("neighbors", int, within=(1, FINITE[1])))
    knn, values = (
        KnnSettings(neighbors, str(saved.arrays["weights"]), metric),
        saved.matrix("values"),
    )
    return KnnModel(knn, values, saved.target(values.shape[0], "row_weights"))


def _directions(values: "Tensor") -> "Tensor":
    """Half their squared distance is the cosine distance. A zero row has an axis of its own."""
    return values.graph.join([values.unit_rows(), values.is_zero_row().cast()])


def _closeness(distances: "Tensor") -> "Tensor":
    """Relative to the first, the nearest. If some are at distance zero, only they count."""
    return distances.op("Equal", 0.0).where(1.0, distances.take([0], axis=0) / distances)
