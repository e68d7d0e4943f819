"""Fits trees to binned rows: for one fold of one mask, or for the saved model."""

import numpy as np

from swarm_ray.errors import InputError
from swarm_ray.kernels.jit import readonly
from swarm_ray.kernels.loss_cases import TWEEDIE
from swarm_ray.kernels.simd import LANES, TAGS, aligned_empty
from swarm_ray.learners.base import Training
from swarm_ray.learners.boosting.binning import bin_values, padded
from swarm_ray.learners.boosting.grower import Growth, Workspace, boost
from swarm_ray.learners.boosting.histograms import AHEAD, HistogramLayout, block_starts, lay_out
from swarm_ray.learners.boosting.intrinsics import WORD
from swarm_ray.learners.boosting.leaf_quantiles import N_BINS
from swarm_ray.learners.boosting.losses import standard_targets
from swarm_ray.learners.boosting.model import TreeEnsemble
from swarm_ray.learners.boosting.splitting import DRAWS, NODE
from swarm_ray.tasks.losses import Loss


class Booster:
    """What every fit on these rows shares."""

    def __init__(self, training: Training, growth: Growth, loss: Loss) -> None:
        self.growth, self.bins = growth, bin_values(training, growth.bins)
        self.y, self.loss, self._kernel_loss = training.y, loss, loss.for_kernel(training.y)
        self.n_columns, self.memory_budget = training.values.shape[1], training.memory_budget
        self.weights, self._is_balanced = training.target.row_weights, training.loss.case == TWEEDIE
        self.directions = training.column_directions[self.bins.first_columns]
        generator = np.random.default_rng(training.seed)
        self.draws = generator.random((DRAWS + TAGS) * growth.forest, np.float32)
        self.samples = _row_samples(generator, growth, padded(len(self.y)) // WORD)

    def memory_bytes(self, variables: np.ndarray) -> int:
        bins, n_rows = self.bins, padded(len(self.y))
        if len(bins.zero_bins):
            entries = 25 * np.diff(bins.codes.indptr)[variables].sum()
        else:
            entries = (2 * len(variables) + LANES) * n_rows
        histograms = 8 * self.growth.leaves * block_starts(bins, variables)[-1]
        by_row = 80 + 24 * self.loss.n_outputs
        return int(entries + histograms + by_row * n_rows + self.samples.nbytes)

    def prepare(self, variables: np.ndarray) -> tuple[HistogramLayout, Workspace]:
        if (needed := self.memory_bytes(variables)) > self.memory_budget:
            raise InputError(
                f"boosting on {len(variables):,} columns needs {needed >> 20:,} MiB, and a worker "
                f"has {self.memory_budget >> 20:,} MiB; raise --worker-memory, or use fewer"
            )
        layout = lay_out(self.bins, variables, self.directions[variables])
        n_rows = padded(len(self.y))
        scores, hessians = aligned_empty((self.loss.n_outputs, n_rows)), aligned_empty((n_rows,))
        return layout, Workspace(
            scores=scores,
            priors=aligned_empty(scores.shape) if self.growth.forest else scores,
            draws=readonly(self.draws),
            means=aligned_empty((self.loss.n_outputs, n_rows)),
            hessians=hessians,
            hessian_bits=hessians.view(np.int32),
            packed=aligned_empty((n_rows,), np.int64),
            node_of_row=aligned_empty((n_rows,), np.uint8),
            sparse_bins=np.empty(n_rows, np.uint8),
            sides=np.empty((2, n_rows // WORD), np.int64),
            rows=np.zeros(n_rows + AHEAD, np.uint32),
            histograms=aligned_empty((self.growth.leaves, layout.block_starts[-1]), np.int64),
            values=np.empty(2 * self.growth.leaves, np.float32),
            bounds=np.empty((2, 2 * self.growth.leaves), np.float32),
            error_counts=np.empty((2 * self.growth.leaves, N_BINS), np.float32),
            hazards=np.empty((2, len(self._kernel_loss.sets.order))),
        )

    def scores(
        self, layout: HistogramLayout, work: Workspace, is_training: np.ndarray
    ) -> np.ndarray:
        """(outputs, rows), for all rows, from trees that learn from some."""
        nodes = np.empty(2 * self.growth.leaves, NODE)
        _, origin, unit = self._boost(layout, work, is_training, nodes, np.empty(0, np.int64))
        return origin + unit * work.scores[:, : len(self.y)].astype(np.float64)

    def fit(self, mask: np.ndarray) -> TreeEnsemble:
        """Trees on every row, and on the columns in `mask`."""
        bins, outputs = self.bins, self.loss.n_outputs
        variables = bins.variables(mask)
        sizes = np.empty(self.growth.trees * outputs, np.int64)
        nodes = np.zeros(len(sizes) * 2 * self.growth.leaves, NODE)
        every_row = np.ones(len(self.y), bool)
        start, origin, unit = self._boost(*self.prepare(variables), every_row, nodes, sizes)

        nodes, roots = nodes[: sizes.sum()], np.cumsum(sizes) - sizes
        is_split = nodes["child"] > 0
        splits, children = nodes[is_split], (np.repeat(roots, sizes) + nodes["child"])[is_split]
        variable = variables[splits["variable"]]
        entry = np.minimum(bins.starts[variable] + splits["high"], bins.starts[variable + 1]) - 1
        is_level = bins.is_category[variable]  # its rows, the first child, are above the threshold

        def of_splits(values: np.ndarray, in_leaves: int) -> np.ndarray:
            spread = np.full(len(nodes), in_leaves, values.dtype)
            spread[is_split] = values
            return spread

        return TreeEnsemble(
            loss=self.loss,
            baseline=origin + start,
            roots=roots,
            column=of_splits(bins.columns[entry], -1),
            threshold=of_splits(bins.thresholds[entry], 0),
            missing_left=of_splits(is_level | (splits["low"] == 0), 0),
            left=of_splits(children + is_level, -1),
            right=of_splits(children + ~is_level, -1),
            value=unit * nodes["value"].astype(np.float64),
        )

    def _boost(
        self,
        layout: HistogramLayout,
        work: Workspace,
        is_training: np.ndarray,
        nodes: np.ndarray,
        sizes: np.ndarray,
    ) -> tuple[np.ndarray, float, float]:
        n_rows, own_weights = len(self.y), self.weights * is_training
        targets, weights = np.zeros((2, padded(n_rows)), np.float32)
        targets[:n_rows], start, origin, unit = standard_targets(self.y, own_weights, self.loss)
        weights[:n_rows] = own_weights
        samples = self.samples & _as_words(weights > 0)
        work.scores[:] = work.priors[:] = start[:, None]
        loss = self._kernel_loss.shared()
        boost(layout, self.growth, loss, targets, weights, samples, work, nodes, sizes)
        if self._is_balanced:
            outputs = work.scores[0, :n_rows]
            origin += _balancing_shift(outputs, targets[:n_rows], own_weights, self.loss.parameter)
        return start, origin, unit


def _balancing_shift(
    outputs: np.ndarray, y: np.ndarray, weights: np.ndarray, power: float
) -> float:
    """The best constant to add under a deviance. For counts, it makes the totals agree.

    Small steps in logarithms fall further in leaves of zeros than they rise in the others.
    """
    means = np.exp(outputs.clip(-30, 30))
    weights = weights * means ** (1 - power)
    return float(np.log((weights @ y) / (weights @ means) or 1))


def _as_words(flags: np.ndarray) -> np.ndarray:
    return np.packbits(flags, bitorder="little").view(np.int64)


def _row_samples(generator: np.random.Generator, growth: Growth, n_words: int) -> np.ndarray:
    """A random set of rows for each round: stretches of one long run of random bits."""
    bits = _as_words(generator.random((n_words + 4 * growth.trees) * WORD) < growth.row_share)
    return np.lib.stride_tricks.sliding_window_view(bits, n_words)[: 4 * growth.trees : 4].copy()
