"""An additive model as a table of points, over the cells of the user's own columns.

A feature has one or more parts, such as a date's value and its month. A cell falls in just one line
of each part, and the points of those lines and of the base add up to the model's output.
"""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from swarm_ray.data import Schema
from swarm_ray.data.spelling import find_spellings
from swarm_ray.features.blocks.block import Block
from swarm_ray.features.blocks.level_means import LevelMeans
from swarm_ray.features.columns import Category, Numbers
from swarm_ray.kernels.loss_cases import COX, LOGISTIC, SOFTMAX, TWEEDIE
from swarm_ray.learners.additive import AdditiveModel
from swarm_ray.learners.decision import Decision
from swarm_ray.procedure.predictor import Predictor

HEADER = ["feature", "part", "kind", "level", "from", "below"]
_SCALES = {
    LOGISTIC: "log odds of {}",
    SOFTMAX: "log of each class's share, before they are scaled to a sum of 1",
    TWEEDIE: "log of the prediction",
    COX: "risk",
}


class Line(NamedTuple):
    kind: str
    points: np.ndarray  # for each output
    level: str | None = None
    start: str | None = None
    end: str | None = None


def scorecard(predictor: Predictor) -> tuple[list[str], list[list[Any]]] | None:
    """The header and the rows; None unless the model is additive."""
    assert predictor.model
    model, task = getattr(predictor.model.fitted, "model", None), predictor.task
    if not isinstance(model, AdditiveModel):
        return None
    positive = "" if task.positive is None else predictor.classes[task.positive]
    sign = -1 if task.positive == 0 else 1
    scale = _SCALES.get(model.loss.case, "prediction").format(positive)
    lines = [("", scale, Line("base", model.baseline))]
    for name, part, own in _parts(predictor, model):
        if any(line.points.any() for line in own):
            lines += [(name, part, line) for line in own]
    if (shift := _decision_points(predictor.model.decision)) is not None:
        lines.append(("", "only for choosing the class", Line("decision", shift)))
    names = [f"points_{each}" for each in predictor.classes] if task.n_classes > 2 else ["points"]
    rows = [
        [name, part, kind, *rest, *(float(f"{each:.12g}") + 0 for each in sign * points)]
        for name, part, (kind, points, *rest) in lines
    ]
    return HEADER + names, rows


def _decision_points(decision: Decision) -> np.ndarray | None:
    """What a threshold or the classes' factors add to the outputs, before the highest is chosen."""
    if decision.threshold is not None:
        factors = np.full(2, decision.threshold)
        factors[decision.positive] = 1 - decision.threshold
    elif decision.factors is None:
        return None
    else:
        factors = np.array(decision.factors)
    logs = np.log(np.maximum(factors, 1e-300))
    return logs if len(logs) > 2 else np.diff(logs)


def _parts(predictor: Predictor, model: AdditiveModel) -> Iterator[tuple[str, str, list[Line]]]:
    """Each part's feature, its name and its lines, in the order of the model's columns."""
    schema, column = predictor.schema, 0
    for name, piece in _pieces(predictor):
        unit = f"in {schema.units[name]}" if schema.units.get(name) else ""
        if isinstance(piece, Category | LevelMeans):
            table = _encoded_levels(piece)
            points = model.points(range(column, column + table.shape[1]), table)
            part = f"whole part {unit}".strip() if schema.features[name] == "number" else ""
            yield name, part, _levels(piece.levels, points, schema.levels.get(name, []))
            column += table.shape[1]
            continue
        is_plain = isinstance(piece, Numbers)
        for label in [unit] if is_plain else piece.labels:
            spell = _spell_date if is_plain and schema.features[name] == "date" else _spell_number
            yield name, label, _ranges(model, column, spell, schema)
            column += 1


def _pieces(predictor: Predictor) -> Iterator[tuple[str, Any]]:
    for part in predictor.encoder.parts:
        pieces = [part.plain, *part.components] if isinstance(part, Block) else [part]
        yield from ((name, piece) for name in part.names for piece in pieces if piece is not None)


def _encoded_levels(piece: Category | LevelMeans) -> np.ndarray:
    """The model's columns for each level, and then for all others."""
    if isinstance(piece, Category):
        return np.eye(len(piece.levels) + 1, piece.width)
    return np.array(piece.table, np.float32).T.astype(float)  # as a block rounds them


def _levels(levels: list[str], points: np.ndarray, known: list[str]) -> list[Line]:
    """`known` may have more: of two levels, a category encodes only one."""
    names = sorted({*levels, *known} - {""})
    *own, missing = points[find_spellings([*names, ""], levels)]
    listed = map(Line, ["level"] * len(names), own, names)
    return [*listed, Line("other", points[-1]), Line("missing", missing)]


def _ranges(
    model: AdditiveModel, column: int, spell: Callable[[float], str], schema: Schema
) -> list[Line]:
    cuts, missing = model.cuts(column), 0 if schema.sparse else np.nan
    *own, absent = model.points(range(column, column + 1), np.c_[[-np.inf, *cuts, missing]])
    ends = pairwise([None, *map(spell, cuts), None])
    ranges = (Line("range", points, None, *pair) for points, pair in zip(own, ends, strict=True))
    return [*ranges, Line("missing", absent)]


def _spell_number(number: float) -> str:
    return repr(number).removesuffix(".0")


def _spell_date(days: float) -> str:
    moment = datetime(1970, 1, 1) + timedelta(milliseconds=round(days * 86_400_000))
    return moment.isoformat(" ").removesuffix(" 00:00:00")
