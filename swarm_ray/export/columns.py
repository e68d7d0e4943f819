"""The encoder: from the graph's inputs, one for each selected feature, to the learner's matrix."""

import numpy as np

from swarm_ray.core.onnx_graph import FLOAT, STRING, Graph, Tensor
from swarm_ray.data import Schema
from swarm_ray.data.spelling import MISSING, find_spellings, fold
from swarm_ray.features import Encoder
from swarm_ray.features.columns import WEIGHT_BESIDE_TEXT, Category, Numbers, Ranks


def encode(graph: Graph, encoder: Encoder, schema: Schema) -> Tensor:
    """float64 (rows, columns), as `Encoder.transform` gives it, but always dense."""
    blocks = []
    for part in encoder.parts:
        if isinstance(part, Category):
            column = graph.input(part.column, STRING)
            blocks.append(_one_hot(column, part, schema.options.file.missing))
            continue
        columns = [graph.input(name, FLOAT) for name in part.names]
        if isinstance(part, Ranks):
            blocks += map(_ranks, columns, part.quantiles)
        elif isinstance(part, Numbers) and not encoder.sparse:
            values = graph.join(columns).cast()
            if part.bounds:
                is_wild = values.op("Less", part.bounds[0]).op(
                    "Or", values.op("Greater", part.bounds[1])
                )
                values = is_wild.where(np.nan, values)
            blocks.append(values.filled(np.nan if part.keep_gaps else part.fill))
        else:
            blocks.append(graph.join(columns).cast().filled(0.0))
    return graph.join(blocks)


def _ranks(column: Tensor, quantiles: list[float]) -> Tensor:
    """The line through the quantiles, as a sum of ramps."""
    knots, firsts, counts = np.unique(quantiles, return_index=True, return_counts=True)
    levels = (firsts + (counts - 1) / 2) / (len(quantiles) - 1)
    values = column.cast()
    ramps = ((values - knots) / np.diff(knots, append=np.inf)).op("Clip", 0.0, 1.0)
    rank = ramps @ np.diff(levels, append=levels[-1])[:, None] + levels[0]
    rank = values.is_known().where(rank, 0.5)
    return (rank * [1.0, -1.0] + [0.0, 1.0]) * WEIGHT_BESIDE_TEXT


def _one_hot(column: Tensor, category: Category, missing: list[str]) -> Tensor:
    """An exact match comes first, since case can matter (aa, Aa). Then one in lower case."""
    levels, texts = category.levels, column.op("Reshape", [-1])
    exact = _look_up(texts, {level: place for place, level in enumerate(levels)}, len(levels))
    # Every machine has the C locale. It lowers only ASCII letters.
    lowered = texts.op("StringNormalizer", case_change_action="LOWER", locale="C")
    loose = _look_up(lowered, _other_spellings(levels, missing), len(levels))
    places = exact.op("Less", len(levels)).where(exact, loose)
    rows = category.weight * np.eye(len(levels) + 1, category.width)
    return column.graph.constant(rows).take(places, axis=0)


def _other_spellings(levels: list[str], missing: list[str]) -> dict[str, int]:
    """ONNX cannot fold a spelling, so the likely ones are listed, as they are once lowered."""
    marks = MISSING | {mark.strip().lower() for mark in missing}
    likely = {
        spelling.encode().lower().decode()
        for level in levels
        for spelling in (level, level.upper(), level.capitalize(), fold(level), f"{fold(level)}.0")
    }
    spellings = sorted(likely | marks)
    places = find_spellings(["" if each in marks else each for each in spellings], levels)
    return dict(zip(spellings, (places % (len(levels) + 1)).tolist(), strict=True))


def _look_up(texts: Tensor, places: dict[str, int], default: int) -> Tensor:
    return texts.ml_op(
        "LabelEncoder",
        keys_strings=list(places),
        values_int64s=list(places.values()),
        default_int64=default,
    )
