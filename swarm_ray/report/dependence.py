"""Partial dependence: the mean prediction when one feature is set to each of several values."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray.core.matrix import is_sparse
from swarm_ray.data.cells import Cells
from swarm_ray.data.dates import spell_date
from swarm_ray.data.schema import Schema
from swarm_ray.features.blocks.absence import Absence
from swarm_ray.features.blocks.block import Block
from swarm_ray.features.blocks.calendar import CYCLES, Calendar
from swarm_ray.features.blocks.column import Column
from swarm_ray.features.blocks.level_means import LevelMeans
from swarm_ray.features.columns import MOST_SHOWN_LEVELS, WEIGHT_BESIDE_TEXT, Category, Ranks
from swarm_ray.features.terms import Terms
from swarm_ray.procedure.predictor import Predictor
from swarm_ray.procedure.result import Result
from swarm_ray.report.metrics import amount

MOST_FEATURES = 8
MOST_CYCLE_STEPS = 16  # hours or days
LEAST_ROWS, MOST_ROWS = 8, 60  # that are predicted at each value
_SAMPLED_ROWS = 2000  # that give a feature's values
_QUANTILES = np.linspace(0.05, 0.95, 10)
# A prediction reads at most every number of its model once. This many reads take a few tenths of
# a second, and bound the work without a clock, so that one seed gives one report.
_MOST_READS = 600_000_000
_ESTIMATOR_SIZE = 300_000  # assumed, since an object does not tell


@dataclass(frozen=True)
class Values:
    """What one feature is set to."""

    labels: list[str]
    encoded: np.ndarray  # (values, columns): the feature's, from `start`. Others stay as they are
    positions: np.ndarray | None = None  # from 0 to 1 along an axis; None for levels
    start: int = 0
    cycle: str = ""  # such as "weekday", if only that part of a date is set


@dataclass(frozen=True)
class Dependence:
    feature: str
    values: Values
    means: np.ndarray  # the mean prediction at each value
    of_class: str | None  # the positive class, or of many the one that the feature moves most


def partial_dependence(result: Result) -> list[Dependence]:
    """For the leading features. There are none if the model is too large to ask so often."""
    predictor, rows = result.predictor, result.curve_rows
    names, matrix = predictor.encoder.names, rows.problem.matrix
    count = min(_SAMPLED_ROWS, matrix.n_rows)
    sample = np.random.default_rng(0).choice(matrix.n_rows, count, replace=False)
    matrix = matrix.take(sample).select(np.isin(rows.encoder.names, names))

    grids = []
    for each in result.summary["features"][:MOST_FEATURES]:
        mask = matrix.mask(np.array([names.index(each["feature"])]))
        columns, (transformer,) = matrix.column_mask(mask), predictor.encoder.select(mask).parts
        seen, places = _dense(matrix.values[:, columns]), np.flatnonzero(columns)
        for values in (
            _values_of(transformer, seen, predictor.schema),
            *_cycles(transformer, seen),
        ):
            if len(values.labels) > 1:
                changing = places[values.start :][: values.encoded.shape[1]]
                grids.append((each["word"], changing, values))
    n_values = sum(len(values.labels) for *_, values in grids)
    affordable = _MOST_READS // (max(n_values, 1) * _reads(predictor, matrix.values.shape[1]))
    if not grids or affordable < LEAST_ROWS:
        return []

    background = _dense(matrix.values[: min(affordable, MOST_ROWS)])
    changed = np.tile(background, (n_values, 1, 1))
    ends = np.cumsum([len(values.labels) for *_, values in grids])[:-1]
    for block, (_, columns, values) in zip(np.split(changed, ends), grids, strict=True):
        block[:, :, columns] = values.encoded[:, None]
    flat = changed.reshape(-1, background.shape[1])
    assert predictor.model
    scores = predictor.model.predict(type(matrix.values)(flat) if matrix.is_sparse else flat)[1]
    weights = rows.problem.target.take(sample[: len(background)]).weights
    means = np.average(scores.reshape(n_values, len(background), -1), axis=1, weights=weights)
    by_feature = defaultdict(list)
    for (word, _, values), own in zip(grids, np.split(means, ends), strict=True):
        title = f"{word}, by {values.cycle}" if values.cycle else word
        by_feature[word].append(Dependence(title, values, *_shown_output(own, predictor)))
    # A date is shown by the part of it that moves the prediction most.
    return [max(parts, key=lambda each: np.ptp(each.means)) for parts in by_feature.values()]


def _shown_output(means: np.ndarray, predictor: Predictor) -> tuple[np.ndarray, str | None]:
    task = predictor.task
    code = int(np.ptp(means, axis=0).argmax()) if task.positive is None else task.positive
    return means[:, code], task.names[code] if task.names else None


def _reads(predictor: Predictor, n_columns: int) -> int:
    """For one prediction. Copying and scaling a column costs about as much as twenty."""
    assert predictor.model
    state = predictor.model.fitted.state()
    size = _ESTIMATOR_SIZE if state is None else sum(np.size(each) for each in state.values())
    return size + 20 * n_columns


def _values_of(transformer: Any, seen: np.ndarray, schema: Schema) -> Values:
    """`seen` holds the feature's columns, on a sample of the training rows."""
    if isinstance(transformer, Block):
        if not transformer.plain:
            return _common_levels(transformer, schema)
        if transformer.component(Calendar) or transformer.component(Absence):
            seen = seen[:, : transformer.plain.width]  # or each row's weekday would hide the trend
        transformer = transformer.plain  # its columns come first
    if isinstance(transformer, Category):
        return _levels(transformer, seen, schema)
    if isinstance(transformer, Terms):
        usual = np.median(seen[seen > 0]) if seen.any() else 1.0
        return Values(["absent", "present"], np.array([[0], [usual]]))
    known = seen[~np.isnan(seen[:, 0])]
    if not len(known):
        return Values([], known)
    known = known[np.argsort(known[:, 0])]
    grid = known[(_QUANTILES * len(known)).astype(int)]
    if grid[0, 0] == grid[-1, 0]:  # nearly every row has one value
        grid = known[[0, -1]]
    grid = grid[np.unique(grid[:, 0], return_index=True)[1]]
    numbers = grid[:, 0].astype(float)
    if isinstance(transformer, Ranks):
        (quantiles,) = transformer.quantiles
        ranks = np.linspace(0, WEIGHT_BESIDE_TEXT, len(quantiles))
        numbers = np.interp(numbers, ranks, quantiles)
    is_date = schema.features.get(transformer.names[0]) == "date"
    labels = [spell_date(each)[:10] if is_date else amount(each) for each in numbers.tolist()]
    return Values(labels, grid, (numbers - numbers[0]) / (np.ptp(numbers) or 1))


def _cycles(block: Any, seen: np.ndarray) -> Iterator[Values]:
    """Each of a date's cycles by itself. There are none beside terms, which scale the columns."""
    if not (isinstance(block, Block) and (calendar := block.component(Calendar))) or block.ranges:
        return
    labels = [label for component in block.components for label in component.labels]
    for name in calendar.cycles:
        own = CYCLES[name].labels
        start = block.width - len(labels) + labels.index(own[0])
        if name == "weekday":
            yield Values(own, np.eye(len(own)), None, start, name)
            continue
        places = seen[:, start : start + len(own)]
        grid = np.unique(places[~np.isnan(places[:, 0])], axis=0)
        if len(grid := grid[:: len(grid) // MOST_CYCLE_STEPS + 1]) > 1:
            steps = grid[:, 0].astype(float)
            positions = (steps - steps[0]) / (np.ptp(steps) or 1)
            yield Values(list(map(amount, steps.tolist())), grid, positions, start, name)


def _levels(category: Category, seen: np.ndarray, schema: Schema) -> Values:
    _, firsts, counts = np.unique(seen[:, : category.width], True, False, True, axis=0)
    common = seen[firsts[np.argsort(-counts, kind="stable")[:MOST_SHOWN_LEVELS]]]
    # Of two levels, only one has a column.
    others = [
        each for each in schema.levels.get(category.column, ()) if each not in category.levels
    ]
    names = [*category.levels, others[0] if len(others) == 1 else "(other)"]
    one_hot = common[:, : category.width]
    return Values(
        [names[row.argmax() if row.any() else -1] or "(missing)" for row in one_hot], common
    )


def _common_levels(block: Block, schema: Schema) -> Values:
    """Of a large category. A text has its telling words instead."""
    means = block.component(LevelMeans)
    is_category = schema.features[block.column] == "category"
    if not (means and is_category and (levels := means.commonest)):
        return Values([], np.empty(0))
    encoded = block.components_of(Column(block.column, schema, Cells.of(levels)))
    return Values([level or "(missing)" for level in levels], encoded)


def _dense(values: Any) -> np.ndarray:
    return values.toarray() if is_sparse(values) else values
