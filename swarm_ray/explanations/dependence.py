"""Partial dependence: the mean prediction when one feature is set to each of several values."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from swarm_ray.core.matrix import as_dense, is_sparse
from swarm_ray.data.cells import Cells
from swarm_ray.data.dates import spell_date
from swarm_ray.data.schema import Schema
from swarm_ray.errors import amount
from swarm_ray.explanations.asking import affordable_predictions, representative
from swarm_ray.features import Encoder
from swarm_ray.features.blocks.absence import Absence
from swarm_ray.features.blocks.block import Block
from swarm_ray.features.blocks.calendar import CYCLES, Calendar
from swarm_ray.features.blocks.column import Column
from swarm_ray.features.blocks.date_parts import LABELS, DateParts
from swarm_ray.features.blocks.level_means import LevelMeans
from swarm_ray.features.blocks.word_scores import WordScores
from swarm_ray.features.columns import MOST_SHOWN_LEVELS, WEIGHT_BESIDE_TEXT, Category, Ranks
from swarm_ray.features.terms import Terms
from swarm_ray.learners.decision import FinalModel
from swarm_ray.learners.problem import Problem
from swarm_ray.tasks import Task

MOST_CYCLE_STEPS = 16  # hours or days
MOST_WORDS = 12
LEAST_ROWS, MOST_ROWS = 8, 60  # that are predicted at each value
_SAMPLED_ROWS = 2000  # that give a feature's values
_QUANTILES = np.linspace(0.05, 0.95, 10)


@dataclass(frozen=True)
class Values:
    """What one feature is set to."""

    kind: Literal["numbers", "levels", "term", "words"]  # the last two start with their absence
    labels: list[str]
    encoded: np.ndarray  # (values, columns): the feature's, from `start`. Others stay as they are
    positions: np.ndarray | None = None  # of numbers, from 0 to 1 along an axis
    start: int = 0
    cycle: str = ""  # such as "weekday", if only that part of a date is set


@dataclass(frozen=True)
class Dependence:
    word: str  # the feature's readable name
    values: Values
    task: Task
    scores: np.ndarray  # (values, scores): the model's mean at each value
    decided: np.ndarray  # the same after its last step, which turns a risk into a chance

    @property
    def shown(self) -> int:
        """The positive class, or of many the one that the feature moves most."""
        positive = self.task.positive
        return int(np.ptp(self.scores, axis=0).argmax()) if positive is None else positive

    @property
    def by_label(self) -> dict[str, str]:
        """Where each level points beside the others, or each word beside its absence."""
        first = int(self.values.kind == "words")
        changes = self.scores - (self.scores[0] if first else self.scores.mean(axis=0))
        pairs = zip(self.values.labels[first:], changes[first:], strict=True)
        return {label: self.task.direction(change) for label, change in pairs if change.any()}

    @property
    def direction(self) -> str | None:
        """Such as "higher", or "Month-to-month → Yes; Two year → No". None if nothing moved."""
        if not np.ptp(self.scores, axis=0).any():
            return None
        if self.values.kind in ("levels", "words"):
            return "; ".join(f"{label} → {way}" for label, way in self.by_label.items())
        change, curve = self.scores[-1] - self.scores[0], self.scores[:, self.shown]
        is_one_way = abs(change[self.shown]) >= np.ptp(curve) / 2 or self.scores.shape[1] > 2
        way = self.task.direction(change) if is_one_way else "both ways"
        return f"by {self.values.cycle}: {way}" if self.values.cycle else way


def partial_dependence(
    model: FinalModel, encoder: Encoder, schema: Schema, training: Problem, order: list[str]
) -> dict[str, Dependence]:
    """For the features in `order`, as far as the model is quick enough to ask."""
    sample, owners = representative(training, _SAMPLED_ROWS), training.matrix.column_owners()
    affordable = affordable_predictions(model.fitted, training)
    number_of, grids, n_values = {name: at for at, name in enumerate(encoder.names)}, [], 0
    for name in order:
        (transformer,) = encoder.select(training.matrix.mask(np.array([number_of[name]]))).parts
        places = np.flatnonzero(owners == number_of[name])
        seen = as_dense(sample[:, places])
        own = [_values_of(transformer, seen, schema), *_cycles(transformer, seen)]
        own += _absence(transformer, seen) if own[0].kind == "numbers" else []
        if LEAST_ROWS * (n_values + sum(len(values.labels) for values in own)) > affordable:
            break
        for values in (each for each in own if len(each.labels) > 1):
            grids.append((name, places[values.start :][: values.encoded.shape[1]], values))
            n_values += len(values.labels)
    if not grids:
        return {}

    background = as_dense(sample[: min(affordable // n_values, MOST_ROWS)])
    changed = np.tile(background, (n_values, 1, 1))
    ends = np.cumsum([len(values.labels) for *_, values in grids])[:-1]
    for block, (_, columns, values) in zip(np.split(changed, ends), grids, strict=True):
        block[:, :, columns] = values.encoded[:, None]
    flat = changed.reshape(-1, background.shape[1])
    answer = model.fitted.predict(type(sample)(flat) if is_sparse(sample) else flat)
    scores, decided = (
        np.split(each.scores.reshape(n_values, len(background), -1).mean(axis=1), ends)
        for each in (answer, model.decision.apply(answer))
    )
    found: dict[str, Dependence] = {}
    for (name, _, values), *means in zip(grids, scores, decided, strict=True):
        new = Dependence(encoder.display_names[number_of[name]], values, training.task, *means)
        # Of a feature's values, its cycles and its absence, the one that moves most is shown.
        found[name] = max(found.get(name, new), new, key=_reach)
    return found


def _reach(dependence: Dependence) -> float:
    return np.ptp(dependence.scores[:, dependence.shown])


def _values_of(transformer: Any, seen: np.ndarray, schema: Schema) -> Values:
    """`seen` holds the feature's columns, on a sample of the training rows."""
    if isinstance(transformer, Block):
        if schema.features[transformer.column] == "text" and transformer.component(WordScores):
            return _telling_words(transformer, schema)
        if not transformer.plain:
            return _common_levels(transformer, schema)
        if any(isinstance(each, Calendar | DateParts | Absence) for each in transformer.components):
            seen = seen[:, : transformer.plain.width]  # or each row's weekday would hide the trend
        transformer = transformer.plain  # its columns come first
    if isinstance(transformer, Category):
        return _levels(transformer, seen, schema)
    if isinstance(transformer, Terms):
        usual = np.median(seen[seen > 0]) if seen.any() else 1.0
        return Values("term", ["absent", "present"], np.array([[0], [usual]]))
    known = seen[~np.isnan(seen[:, 0])]
    if not len(known):
        return Values("numbers", [], known)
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
    return Values("numbers", labels, grid, (numbers - numbers[0]) / (np.ptp(numbers) or 1))


def _cycles(block: Any, seen: np.ndarray) -> Iterator[Values]:
    """Each of a date's cycles by itself. There are none beside terms, which scale the columns."""
    if not isinstance(block, Block) or block.ranges:
        return
    parts = block.component(DateParts)  # a scorecard has these in place of a calendar
    calendar = parts or block.component(Calendar)
    for name in calendar.cycles if calendar else ():
        own = [LABELS[name]] if parts else CYCLES[name].labels
        start = block.places_of(own).start
        if name == "weekday":
            days = np.arange(1, 8)[:, None] if parts else np.eye(7)
            yield Values("levels", CYCLES[name].labels, days, None, start, name)
            continue
        places = seen[:, start : start + len(own)]
        grid = np.unique(places[~np.isnan(places[:, 0])], axis=0)
        if len(grid := grid[:: len(grid) // MOST_CYCLE_STEPS + 1]) > 1:
            steps = grid[:, 0].astype(float)
            positions = (steps - steps[0]) / (np.ptp(steps) or 1)
            yield Values("numbers", list(map(amount, steps.tolist())), grid, positions, start, name)


def _absence(transformer: Any, seen: np.ndarray) -> Iterator[Values]:
    """A missing number beside the median, unless it is as rare as the values past the quantiles."""
    is_missing = np.isnan(seen[:, 0])
    if isinstance(transformer, Block) and (absence := transformer.component(Absence)):
        is_missing = seen[:, transformer.places_of(absence.labels).start] > 0
    if _QUANTILES[0] < is_missing.mean() < 1:
        known = seen[~is_missing]
        middle = known[np.argsort(known[:, 0])[len(known) // 2]]
        yield Values("levels", ["(missing)", "(median)"], np.stack([seen[is_missing][0], middle]))


def _levels(category: Category, seen: np.ndarray, schema: Schema) -> Values:
    _, firsts, counts = np.unique(seen[:, : category.width], True, False, True, axis=0)
    common = seen[firsts[np.argsort(-counts, kind="stable")[:MOST_SHOWN_LEVELS]]]
    # Of two levels, only one has a column.
    others = [
        each for each in schema.levels.get(category.column, ()) if each not in category.levels
    ]
    names = [*category.levels, others[0] if len(others) == 1 else "(other)"]
    one_hot = common[:, : category.width]
    labels = [names[row.argmax() if row.any() else -1] or "(missing)" for row in one_hot]
    return Values("levels", labels, common)


def _common_levels(block: Block, schema: Schema) -> Values:
    """Of a large category."""
    if not ((means := block.component(LevelMeans)) and (levels := means.commonest)):
        return Values("levels", [], np.empty(0))
    encoded = block.components_of(Column(block.column, schema, Cells.of(levels)))
    return Values("levels", [level or "(missing)" for level in levels], encoded)


def _telling_words(block: Block, schema: Schema) -> Values:
    """Each as the whole text. Only the words' score is set, and each row keeps its length."""
    scores = block.component(WordScores)
    assert scores
    words = ["", *scores.telling_terms(MOST_WORDS)]
    encoded = block.components_of(Column(block.column, schema, Cells.of(words)))
    places = block.places_of(scores.labels[:-1])
    return Values("words", words, encoded[:, places], None, places.start)  # it has no plain part
