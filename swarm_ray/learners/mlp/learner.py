"""The net as a learner: how it starts, how long it trains, and its cross-validator.

It trains for a fixed number of steps, at a rate that rises and then falls to zero. That needs no
rows set aside to stop by.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from swarm_ray.config.learners import LearnerOptions, MlpOptions
from swarm_ray.core.matrix import is_sparse
from swarm_ray.kernels.folds import Folds
from swarm_ray.learners.base import FoldScaling, Predictions, Training
from swarm_ray.learners.compiled import CompiledLearner
from swarm_ray.learners.mlp.backprop import BATCH, Batches, Layers, descend
from swarm_ray.learners.mlp.model import MlpModel, shapes, squashed
from swarm_ray.learners.prepare import unit_rows
from swarm_ray.tasks import Target
from swarm_ray.tasks.losses import Loss
from swarm_ray.tasks.numeric_losses import NumericLoss

STEPS_BY_ROOT_OF_ROWS = 16
HIGHEST_RATE, WARM_UP_SHARE = 0.025, 0.1
CELLS_AT_ONCE = 1 << 17  # of the batches that are gathered for one call of the kernel


@dataclass(frozen=True)
class Mlp(CompiledLearner):
    options: MlpOptions

    name = "mlp"
    has_probabilities = True
    default_folds = 5

    @property
    def parameters(self) -> dict[str, Any]:
        return self.options.model_dump()

    def relative_time(self, n_rows: int, loss: Loss) -> float:
        return 2 + 25_000 / (n_rows + 300)

    def validator(
        self, training: Training, folds: Folds, scaling: FoldScaling | None
    ) -> "MlpValidator":
        return MlpValidator(self.options, training, folds)

    def fit(self, training: Training) -> MlpModel:
        return fit_net(training.values, training.target, self.options, training.seed)


def from_options(name: str, options: LearnerOptions, sparse: bool) -> Mlp:
    return Mlp(options.mlp)


@dataclass(frozen=True)
class MlpValidator:
    options: MlpOptions
    training: Training
    folds: Folds

    @property
    def memory_bytes(self) -> int:
        """A few copies of the values, and of the weights and their optimiser's state."""
        values = self.training.values
        return 32 * (values.size + sum(values.shape) * self.options.units + CELLS_AT_ONCE)

    def predict(self, masks: np.ndarray, out: Predictions) -> None:
        target, seed = self.training.target, self.training.seed
        for number, mask in enumerate(masks):
            values = self.training.values[:, mask]
            values = unit_rows(values) if self.training.unit_rows else values
            for repeat in range(self.folds.n_rounds):
                for train, test in map(self.folds.split, self.folds.in_round(repeat)):
                    model = fit_net(values[train], target.take(train), self.options, seed)
                    scores = model.predict(values[test])[1]
                    out.fill((number, repeat, test), scores, target.y[test], target.loss)


def fit_net(values: Any, target: Target, options: MlpOptions, seed: int) -> MlpModel:
    loss, y, origin, unit = target.loss, target.y, 0.0, 1.0
    if isinstance(loss, NumericLoss):
        targets, origin, unit = loss.standardised(y, target.row_weights)
    else:
        targets = loss.ranking_outputs(y)
    weights = target.row_weights / target.row_weights.mean()
    arrays = squashed(values), targets.reshape(len(y), -1), weights
    rng = np.random.default_rng(seed)
    n_steps = options.steps or int(STEPS_BY_ROOT_OF_ROWS * len(y) ** 0.5)

    # All weights lie in one flat array, beside their gradients and Adam's two running means.
    layout = shapes(values.shape[1], options.units, loss.n_outputs)
    state = np.zeros((4, sum(map(math.prod, layout))), np.float32)
    net, gradient = _views(state[0], layout), _views(state[1], layout)
    for matrix in net.first, net.second:
        matrix[:] = rng.standard_normal(matrix.shape) / len(matrix) ** 0.5
    room = (5, BATCH, options.units), (options.units, options.units), (loss.n_outputs, BATCH)
    work = [np.empty(shape, np.float32) for shape in room]
    for batches in _batches(arrays, n_steps, rng):
        descend(batches, loss.case, net, gradient, state, options.decay, *work)

    net = _views(state[0].astype(float), layout)
    net = net._replace(last=unit * net.last, last_bias=unit * net.last_bias + origin)
    return MlpModel(net, loss)


def _batches(arrays: tuple[Any, ...], n_steps: int, rng: np.random.Generator) -> Iterator[Batches]:
    """The rows over and over, in one random order. Sparse ones become dense a few at a time."""
    inputs, targets, weights = (each.astype(np.float32) for each in arrays)
    order = np.resize(rng.permutation(len(weights)), (n_steps, BATCH))
    progress = (np.arange(n_steps) + 0.5) / n_steps
    rates = np.interp(progress, [0, WARM_UP_SHARE, 1], [0, HIGHEST_RATE, 0]).astype(np.float32)
    at_once = CELLS_AT_ONCE // (BATCH * (inputs.shape[1] + targets.shape[1])) + 1
    for start in range(0, n_steps, at_once):
        rows = order[start : start + at_once]
        dense = inputs[rows.ravel()].toarray() if is_sparse(inputs) else inputs.take(rows, axis=0)
        yield Batches(
            dense.reshape(*rows.shape, -1),
            targets.take(rows, axis=0).transpose(0, 2, 1).copy(),
            weights.take(rows),
            rates[start : start + at_once],
        )


def _views(flat: np.ndarray, layout: list[tuple[int, ...]]) -> Layers:
    spans = pairwise(accumulate(map(math.prod, layout), initial=0))
    return Layers(*map(np.ndarray.reshape, (flat[start:end] for start, end in spans), layout))
