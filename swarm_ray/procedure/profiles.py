"""What each feature looked like in the training rows, in a few numbers that give no row away."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.data import Dataset, Schema
from swarm_ray.data.cells import Cells
from swarm_ray.data.names import names_id
from swarm_ray.features import Encoder
from swarm_ray.features.columns import LEAST_ROWS, Category

MOST_ROWS, MOST_CELLS, FEWEST_ROWS = 20_000, 2_000_000, 1000  # of the sample that is summarised
N_BINS, MOST_LEVELS = 10, 20
FEWEST_FOR_FENCES = 10  # rows with a value other than zero
TREND, SPANS_OF_A_TREND = 0.9, 30  # a correlation with time, and how far such a number may move on
ROUNDING = 1e-6  # a large table's numbers were held as float32
_OTHERS = "\0"  # no level is spelled so


class Profile(BaseModel):
    """`shares` are those of all rows in each bin, and `missing` is the rest."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    rows: int
    missing: float = 0
    shares: list[float] = []  # between the edges; of the levels and then others; of zero and not
    levels: list[str] = []  # a category's commonest
    edges: list[float] = []  # a number's deciles, each halfway between two values
    range: tuple[float, float] | None = None
    # Nearly all values but zero, which is the same in any unit, lie well within the fences.
    fences: tuple[float, float] | None = None
    beyond_fences: float = 0
    moves_on: bool = False  # as dates and running numbers do
    # Older runs kept only filled rows. `missing` is then at most the share that has this value.
    fill: float | None = None


Profiles = dict[str, Profile]


def profile_features(dataset: Dataset, encoder: Encoder, matrix: FeatureMatrix) -> Profiles:
    """Of the encoder's features, and of any text that they are terms of.

    `matrix` is what the encoder makes of some of these rows.
    """
    schema, (numbers, strings) = dataset.schema, raw_columns(encoder, dataset.schema)
    rows = _sample(dataset.n_rows, len(numbers))
    if dataset.times is not None:
        rows = rows[np.argsort(dataset.times[rows], kind="stable")]
    profiles = _of_encoded(encoder, schema, matrix)
    for name in numbers:
        values = dataset.numbers[rows, dataset.positions[name]].astype(float)
        is_counter = schema.features[name] == "date" or _is_running_id(name, values, dataset.n_rows)
        profiles[name] = _of_numbers(values, is_counter)
    for name in strings:
        profile = _of_levels(dataset.cells[name].take(rows))
        if name not in schema.whole_columns:  # its terms have the shares, so no document is kept
            profile = Profile(rows=profile.rows, missing=profile.missing)
        profiles[column_key(name, schema)] = profile
    return profiles


def column_key(column: str, schema: Schema) -> str:
    """Its key among the profiles. A column called `text` may well have the term `text`."""
    return column if column in schema.whole_columns else f"{column} (the column)"


def profile_saved_rows(encoder: Encoder, schema: Schema, matrix: FeatureMatrix) -> Profiles:
    """For a run from before there were profiles: what its encoded training rows still show."""
    profiles = _of_encoded(encoder, schema, matrix)
    if matrix.is_sparse:
        return profiles
    values, start = matrix.values[_sample(matrix.n_rows, matrix.n_features)], 0
    for part in encoder.parts:
        own = values[:, start : (start := start + part.width * len(part.names))].astype(float)
        if numbers := part.numbers:
            for name, column, fill in zip(numbers.columns, own.T, numbers.fill, strict=False):
                profile = _of_numbers(column, schema.features[name] == "date" or names_id(name))
                filled = {"fill": fill, "missing": float(np.isclose(column, fill).mean())}
                profiles[name] = profile if numbers.keep_gaps else profile.model_copy(update=filled)
        elif isinstance(part, Category) and (levels := all_levels(part, schema)):
            # Of two levels, the commoner has no column. Else a last column has all the rare ones.
            is_pair = part.width == 1 and not part.has_rest
            last = next(iter(set(levels) - set(part.levels)), _OTHERS) if is_pair else _OTHERS
            codes = np.where(own.any(axis=1), own.argmax(axis=1), len(part.levels))
            profiles[part.column] = _of_levels(Cells([*part.levels, last], codes))
    return profiles


def all_levels(category: Category, schema: Schema) -> list[str]:
    """None are given where one is lost: the first release did not keep the commoner of two."""
    levels = sorted({*category.levels, *schema.levels.get(category.column, [])})
    return levels if len(levels) > 1 or category.has_rest else []


def raw_columns(encoder: Encoder, schema: Schema) -> tuple[list[str], list[str]]:
    """The source columns that are watched as they were read: numbers and dates, and strings."""
    roles = {name: schema.features[name] for name in encoder.source_columns}
    numbers = [name for name, role in roles.items() if role in ("number", "date")]
    strings = [name for name, role in roles.items() if role in ("category", "text")]
    return [] if schema.sparse else numbers, strings


def encoded_features(encoder: Encoder, schema: Schema) -> dict[str, int]:
    """The others, such as terms and textures, each with its column in a matrix."""
    numbers, strings = raw_columns(encoder, schema)
    raw = schema.whole_columns.intersection(numbers + strings)
    starts = np.searchsorted(encoder.column_owners(), np.arange(len(encoder.names))).tolist()
    return {name: at for name, at in zip(encoder.names, starts, strict=True) if name not in raw}


def count_present(values: Any, columns: list[int]) -> np.ndarray:
    """The rows in which each of these columns of a sparse matrix is not zero."""
    return np.bincount(values.indices[values.data != 0], minlength=values.shape[1])[columns]


def _of_encoded(encoder: Encoder, schema: Schema, matrix: FeatureMatrix) -> Profiles:
    if not (columns := encoded_features(encoder, schema)):
        return {}
    if not matrix.is_sparse:
        values = matrix.values[_sample(matrix.n_rows, len(columns))].astype(float)
        return {name: _of_numbers(values[:, at], False) for name, at in columns.items()}
    shares = count_present(matrix.values, list(columns.values())) / matrix.n_rows
    return {
        name: Profile(rows=matrix.n_rows, shares=[1 - share, share])
        for name, share in zip(columns, shares.tolist(), strict=True)
    }


def _sample(n_rows: int, n_columns: int) -> np.ndarray:
    count = min(max(MOST_CELLS // max(n_columns, 1), FEWEST_ROWS), MOST_ROWS, n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, count, replace=False))


def _of_levels(cells: Cells) -> Profile:
    cells, n_rows = cells.compact(), len(cells.codes)
    counts = cells.counts()

    def commonest() -> Iterator[tuple[str, float]]:
        for code in np.argsort(-counts, kind="stable")[:MOST_LEVELS].tolist():
            if counts[code] >= LEAST_ROWS and cells.values[code] not in ("", _OTHERS):
                yield cells.values[code], counts[code] / n_rows

    named, missing = dict(commonest()), count_blank(cells) / n_rows
    others = round(1 - missing - sum(named.values()), 9)
    shares = [*named.values(), abs(others)]
    return Profile(rows=n_rows, missing=missing, levels=list(named), shares=shares)


def count_blank(cells: Cells) -> int:
    return int(np.count_nonzero(cells.codes == cells.values.index(""))) if "" in cells.values else 0


def _of_numbers(values: np.ndarray, is_counter: bool) -> Profile:
    """`values` are in the order of time, or of the file. A counter may go anywhere."""
    n_rows, in_order = len(values), values[~np.isnan(values)]
    known = np.sort(in_order)
    if len(known) < LEAST_ROWS:
        return Profile(rows=n_rows, missing=1 - len(known) / n_rows)
    # The first place of a value above each decile, or else that of the highest value.
    above = known.searchsorted(known[len(known) * np.arange(1, N_BINS) // N_BINS], "right")
    cuts = np.unique(np.minimum(above, known.searchsorted(known[-1])))
    cuts, (low, high) = cuts[cuts > 0], _rounded_range(known)
    amounts, has_trend = known[known != 0], not is_counter and _has_trend(in_order, low, high)
    fences, beyond = None, 0.0
    if has_trend:
        fences = low - SPANS_OF_A_TREND * (high - low), high + SPANS_OF_A_TREND * (high - low)
    elif not is_counter and len(amounts) >= FEWEST_FOR_FENCES:
        fences = _fences(amounts, low, high)
        beyond = float(np.mean((amounts < fences[0]) | (amounts > fences[1])))
    return Profile(
        rows=n_rows,
        missing=1 - len(known) / n_rows,
        shares=(np.diff(cuts, prepend=0, append=len(known)) / n_rows).tolist(),
        edges=(known[cuts - 1] / 2 + known[cuts] / 2).tolist(),
        range=(low, high),
        fences=fences,
        beyond_fences=beyond,
        moves_on=is_counter or has_trend,
    )


def _rounded_range(known: np.ndarray) -> tuple[float, float]:
    """An end that only one row has is moved out to a round number, so as not to give it away."""
    low, high = known[0], known[-1]
    step = 10 ** (np.floor(np.log10(high - low or 1)) - 1)
    if low < known[1]:
        low = (np.ceil(low / step - ROUNDING) - 1) * step
    if high > known[-2]:
        high = (np.floor(high / step + ROUNDING) + 1) * step
    return float(low), float(high)


def _fences(amounts: np.ndarray, low: float, high: float) -> tuple[float, float]:
    """Twice as far from the median as the middle 95% reach, which for a normal is 4 deviations."""
    # The amounts are sorted, and `np.quantile` is slow when called for thousands of features.
    lower, median, upper = np.interp([0.025, 0.5, 0.975], np.linspace(0, 1, len(amounts)), amounts)
    # Below positive amounts that distance is a factor, or thousands would pass for units.
    below = lower * (lower / median) if amounts[0] > 0 else 2 * lower - median
    # What the training rows had is no other unit, unless it is several times the median.
    near = np.clip([median / 3, median * 3], low, high)
    return float(min(below, *near)), float(max(2 * upper - median, *near))


def _has_trend(values: np.ndarray, low: float, high: float) -> bool:
    """Whether it rises or falls with time, or holds calendar years."""
    if low >= 1800 and high <= 2100 and (values == np.floor(values)).all():
        return True
    if low == high:
        return False
    return bool(
        abs(np.corrcoef((values - low) / (high - low), np.arange(len(values)))[0, 1]) > TREND
    )


def _is_running_id(name: str, values: np.ndarray, n_rows: int) -> bool:
    """By its name, or as whole numbers so close together that by chance some would repeat."""
    if names_id(name):
        return True
    is_dense = (values == np.floor(values)).all() and np.ptp(values) < 5 * n_rows
    return bool(is_dense and len(np.unique(values)) == len(values))
