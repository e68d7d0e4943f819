"""Three permutation tests of each feature, joined and corrected by Benjamini and Hochberg's rule.

One tests the feature against the target. The others test it against what the strongest features
leave unexplained, alone and in a pair, since a strong signal drowns a weak one.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import false_discovery_control

from swarm_ray.learners.problem import Problem
from swarm_ray.relevance import statistics
from swarm_ray.relevance.design import Design
from swarm_ray.relevance.shapes import Shapes, blocks, make_shapes
from swarm_ray.resampling import Resampling, ordered
from swarm_ray.resampling.choice import N_BLOCKS
from swarm_ray.resampling.folds import codes

MapTasks = Callable[[Callable[..., Any], Sequence[Any], Any], list[Any]]

# Bonferroni's factor for three tests, and half as much again. Permuted residuals and shifted series
# are only close to the true null, and without this margin the false share sits at the rate itself.
CORRECTION = 3 * 1.5
PERMUTATIONS, BATCH = 200, 25
PAIR_WORK = 1.5e11  # rows x columns squared x outputs x permutations: some seconds of one core
MOST_PAIRED_COLUMNS, MOST_PAIRED_TERMS = 1000, 200
COVARIATE_RATE = 0.02  # the q-value up to which a feature's effect is taken out of the target
MOST_FITTED_COLUMNS, ROWS_FOR_A_COLUMN = 150, 5
ROWS_IN_A_BIN = 20  # of a numeric target


def find_relevant(
    problems: Sequence[Problem], rate: float, map_tasks: MapTasks
) -> tuple[np.ndarray, np.ndarray]:
    """The features that pass at this false discovery rate, best first, and their q-values.

    The problems are encodings of the same features, and a feature may pass in any one of them.
    `map_tasks(function, items, shared)` gives `function(shared, item)` for each item.
    """
    # A lone discovery must be able to pass, and its q-value is at least the factors over the count.
    count = max(PERMUTATIONS, math.ceil(2 * CORRECTION * len(problems) / rate))
    found = [
        [_test(each, count, map_tasks) for each in _dependences(_real_rows(problem))]
        for problem in problems
    ]
    p_values, strengths = np.moveaxis(np.array(found), 2, 0)  # (problems, dependences, features)
    joined = np.minimum(len(problems) * p_values.max(axis=1).min(axis=0), 1)
    q_values = false_discovery_control(joined)
    order = np.lexsort((-strengths[:, 0].max(axis=0), q_values))
    order = order[q_values[order] <= rate]
    return order, q_values[order]


def _real_rows(problem: Problem) -> Problem:
    """Interpolated rows are no evidence."""
    problem = problem.without_weightless_rows()
    assert problem.resampling
    if (parents := problem.resampling.parents) is None:
        return problem
    return problem.take(np.flatnonzero(parents[:, 0] == parents[:, 1]))


def _dependences(problem: Problem) -> Iterator[Problem]:
    """A statistic allows for one kind of unit, so with groups and time both must pass a feature."""
    rule = problem.resampling
    assert rule
    if (periods := rule.periods(N_BLOCKS)) is not None:
        yield replace(problem, resampling=replace(rule, units=periods, groups=None))
        if rule.kind != "time" or rule.groups is None:
            return
        rule = Resampling("grouped", "", rule.strata, rule.groups)
    yield replace(problem, resampling=rule)


@dataclass(frozen=True)
class _Test:
    """Permutation 0 is the target as it is."""

    blocks: list[Shapes]
    n_features: int
    design: Design
    outputs: np.ndarray  # (rows, outputs)
    seed: int
    pairs: statistics.Pairs | None = None
    covariates: Sequence[int] = ()  # always among the features that are paired

    def run(self, count: int, map_tasks: MapTasks) -> np.ndarray:
        """(tests, features, permutations)"""
        batches = np.array_split(np.arange(count + 1), math.ceil(count / BATCH))
        return np.concatenate(map_tasks(_Test.statistics, batches, self), axis=2)

    def statistics(self, numbers: np.ndarray) -> np.ndarray:
        design, donors = self.design, np.column_stack([self._donors(each) for each in numbers])
        correlation = design.intraclass_correlation(self.outputs)
        alone = np.full((self.n_features, len(numbers)), statistics.UNTESTED, np.float32)
        for output in self.outputs.T:
            targets = design.standardised(output[donors])
            found = statistics.alone(self.blocks, self.n_features, design, targets, correlation)
            np.maximum(alone, found, out=alone)
        if self.pairs is None:
            return alone[None]
        # Each permutation chooses its own features to pair, so that the choice biases nothing.
        priorities = alone.T.copy()
        priorities[:, list(self.covariates)] = np.inf
        paired = [
            self.pairs.best(design.standardised(self.outputs[rows]), correlation, priority)
            for rows, priority in zip(donors.T, priorities, strict=True)
        ]
        return np.stack([alone, np.column_stack(paired)])

    def _donors(self, number: int) -> np.ndarray:
        if not number:
            return np.arange(len(self.outputs))
        return self.design.donors(np.random.default_rng([self.seed, 3, number]))


def _test(problem: Problem, count: int, map_tasks: MapTasks) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's p-value, and its statistic against the target, which breaks ties."""
    assert problem.resampling
    matrix, n_features = problem.matrix, problem.matrix.n_features
    outputs = problem.task.rank_scores(problem.y)
    design = Design.of(problem.resampling, _row_weights(problem), outputs)
    shapes = map_tasks(make_shapes, blocks(matrix), (matrix, design))
    test = _Test(shapes, n_features, design, outputs, problem.seed)
    (marginal,) = test.run(count, map_tasks)
    distinct = design.distinct_permutations(outputs)
    p_values, strength = pooled_p_values(marginal, distinct), marginal[:, 0]

    is_clear = false_discovery_control(p_values) <= COVARIATE_RATE
    strongest = np.argsort(-strength, kind="stable")[: np.count_nonzero(is_clear)]
    residuals, covariates = _residuals(outputs, shapes, strongest, design)
    affordable = int(math.sqrt(PAIR_WORK / (outputs.size * count)))
    most_columns = min(affordable, MOST_PAIRED_TERMS if matrix.is_sparse else MOST_PAIRED_COLUMNS)
    pairs = statistics.Pairs(shapes, n_features, design, most_columns)
    test = replace(test, outputs=residuals, pairs=pairs, covariates=covariates[: most_columns // 4])
    for each in test.run(count, map_tasks):
        p_values = np.minimum(p_values, pooled_p_values(each, distinct))
    return np.minimum(CORRECTION * p_values, 1), strength


def pooled_p_values(found: np.ndarray, distinct: float) -> np.ndarray:
    """For the first column of (features, permutations), against all features in the others.

    Pooling resolves p-values as finely as the number of features demands (Storey and Tibshirani).
    The true target counts as one permutation among at most `distinct`.
    """
    null = np.sort(found[:, 1:], axis=None)
    observed = found[:, 0] - np.float32(1e-4) * (1 + np.abs(found[:, 0]))  # a rounded tie is a tie
    own = max((found.shape[1] - 1) / distinct, 1)
    return (own + len(null) - np.searchsorted(null, observed)) / (own + len(null))


def _row_weights(problem: Problem) -> np.ndarray:
    """Each row's weight, relative to the rows of its class or with a similar target.

    The part of a weight that follows from the target, as when classes are balanced, cannot stay
    with the row in a permutation. It also does not change whether a feature is relevant.
    """
    if problem.weights is None:
        return np.ones(problem.n_rows)
    y, n_bins = problem.y, problem.n_rows // ROWS_IN_A_BIN + 1
    alike = codes(y) if problem.task.n_classes else ordered.blocks(y, n_bins)
    return problem.weights / (np.bincount(alike, problem.weights) / np.bincount(alike))[alike]


def _residuals(
    outputs: np.ndarray, shapes: list[Shapes], strongest: np.ndarray, design: Design
) -> tuple[np.ndarray, list[int]]:
    """What an additive fit to the first of these features leaves, and which features it took."""
    room = min(MOST_FITTED_COLUMNS, len(outputs) // ROWS_FOR_A_COLUMN)
    columns, taken = [np.ones((len(outputs), 1))], []
    for feature in strongest[:room].tolist():
        block = next(each for each in shapes if feature in each.feature)
        own = block.standardised(np.flatnonzero(block.feature == feature))
        if own.shape[1] <= room:
            room -= own.shape[1]
            columns.append(own)
            taken.append(feature)
    basis, root = np.hstack(columns), np.sqrt(design.weights)[:, None]
    coefficients = np.linalg.lstsq(root * basis, root * outputs, rcond=1e-5)[0]
    return outputs - basis @ coefficients, taken
