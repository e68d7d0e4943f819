"""The base class of column transformers, and those for numbers, dates and categories."""

import unicodedata
import zlib
from abc import abstractmethod
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from swarm_ray.data import Dataset, Schema
from swarm_ray.data.dataset import mix_bits
from swarm_ray.data.numerals import LARGEST_NUMBER
from swarm_ray.data.outliers import find_bounds, without_wild
from swarm_ray.data.spelling import find_spellings, fold, missing_marks
from swarm_ray.features.limits import NO_LIMITS, Limits

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Graph, Tensor

MOST_ONE_HOT = 10  # levels; a larger category is encoded by the target, if that is at hand
MAX_LEVELS = 32  # and otherwise its rarer levels share one column
LEAST_ROWS = 2  # of a level or a term that is saved; one that a single row has would give it away
MOST_SHOWN_LEVELS = 12  # the commonest of a category, in a result or a report
# Beside terms, a number or category weighs as much as one occurrence of a term in 5% of documents.
WEIGHT_BESIDE_TEXT = 4.0
_QUANTILES = np.linspace(0, 1, 33)


class Transformer(BaseModel):
    """Makes some of the features. Its fields are plain data, and are saved with the model."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """One for each feature."""

    @property
    def display_names(self) -> list[str]:
        return self.names

    @property
    def source_columns(self) -> list[str]:
        return self.names

    @property
    def width(self) -> int:
        """Matrix columns for each feature."""
        return 1

    def coefficients(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        """A linear model's (width, outputs) for one feature, each under what it stands for.

        A lone number's label is empty.
        """
        return {"": weights[0]}

    @property
    def numbers(self) -> "Numbers | None":
        """The part of it that passes numbers on as they are. Its columns come first."""
        return None

    @property
    def description(self) -> str:
        """What it makes of a column, for `inspect`; nothing where its role says it all."""
        return ""

    @abstractmethod
    def transform(self, dataset: Dataset) -> Any:
        """An array or a CSR matrix, without NaN unless the learner takes missing values."""

    def to_onnx(self, graph: "Graph", schema: Schema) -> "Tensor":
        """`transform`, from inputs that it adds. By default these are the features themselves."""
        return graph.join([graph.number_input(name) for name in self.names]).cast().filled(0.0)

    def imputing(self) -> Self:
        """The same, but with no NaN in its matrices."""
        return self

    @abstractmethod
    def select(self, kept: np.ndarray) -> Self:
        """Only the features at these places; there is at least one."""


def pick(values: list, places: np.ndarray) -> list:
    return [values[place] for place in places.tolist()]


def _medians(block: np.ndarray) -> np.ndarray:
    """Of each column's known values, from at most about 20,000 rows; 0 where there are none."""
    sample = block[:: len(block) // 20_000 + 1]
    step = max(2**16 // len(sample), 8)  # columns at a time, so that their copy stays in the cache
    starts = range(0, block.shape[1], step)
    return np.concatenate([_medians_of_rows(sample[:, at : at + step].T.copy()) for at in starts])


def _medians_of_rows(ordered: np.ndarray) -> np.ndarray:
    ordered.sort(axis=1)  # NaN sorts last
    known = np.count_nonzero(~np.isnan(ordered), axis=1)
    rows = np.arange(len(ordered))
    return np.nan_to_num(ordered[rows, (known - 1) // 2] / 2 + ordered[rows, known // 2] / 2)


class Numbers(Transformer):
    """As they are. A missing or wild one is the training rows' median, or zero in sparse data."""

    kind: Literal["numbers"] = "numbers"
    columns: list[str]
    fill: list[float]
    keep_gaps: bool = False  # in dense data, a missing number stays NaN
    # Each column's lowest value that is not wild, and its highest. Sparse data has no bounds: its
    # rows are scaled to length 1, so no cell can weigh more than its row.
    bounds: tuple[list[float], list[float]] | None = None

    @classmethod
    def fit(
        cls, dataset: Dataset, columns: list[str], keep_gaps: bool, limits: Limits = NO_LIMITS
    ) -> tuple["Numbers", Any]:
        block, bounds = dataset.shared_columns(columns), None
        # The steps of a scorecard take any value without harm.
        keeps_wild = dataset.schema.options.file.keep_wild or limits.is_scorecard
        if isinstance(block, np.ndarray) and not keeps_wild:
            found = find_bounds(block)
            # As a missing value, a wild one would leave its place in a constrained column's order.
            # So it stays, and is only drawn in for training, where it would flatten a slope.
            if ordered := [at for at, name in enumerate(columns) if name in limits.directions]:
                block = block.copy(order="K")
                block[:, ordered] = block[:, ordered].clip(*found[:, ordered])
                found[:, ordered] = [[-LARGEST_NUMBER], [LARGEST_NUMBER]]
            block, bounds = without_wild(block, found), tuple(found.tolist())
        fill = _medians(block) if isinstance(block, np.ndarray) else np.zeros(len(columns))
        transformer = cls.model_construct(
            columns=columns, fill=fill.tolist(), keep_gaps=keep_gaps, bounds=bounds
        )
        return transformer, transformer._filled(block)

    @property
    def names(self) -> list[str]:
        return self.columns

    @property
    def numbers(self) -> "Numbers":
        return self

    def transform(self, dataset: Dataset) -> Any:
        block = dataset.shared_columns(self.columns)
        return self._filled(without_wild(block, np.array(self.bounds)) if self.bounds else block)

    def _filled(self, block: Any) -> Any:
        if not isinstance(block, np.ndarray):
            block.data[np.isnan(block.data)] = 0
            block.eliminate_zeros()
        elif not self.keep_gaps and np.isnan(block.min(initial=0)):
            block = block if block.flags.writeable else block.copy(order="K")
            np.copyto(block, self.fill, where=np.isnan(block))
        return block

    def to_onnx(self, graph: "Graph", schema: Schema) -> "Tensor":
        values = graph.join([graph.number_input(name) for name in self.columns]).cast()
        if self.bounds:
            low, high = self.bounds
            values = (
                values.op("Less", low).op("Or", values.op("Greater", high)).where(np.nan, values)
            )
        return values.filled(np.nan if self.keep_gaps and not schema.sparse else self.fill)

    def imputing(self) -> "Numbers":
        return self.model_copy(update={"keep_gaps": False})

    def select(self, kept: np.ndarray) -> "Numbers":
        chosen = {"columns": pick(self.columns, kept), "fill": pick(self.fill, kept)}
        bounds = self.bounds and tuple(pick(side, kept) for side in self.bounds)
        return self.model_copy(update={**chosen, "bounds": bounds})


class Ranks(Transformer):
    """Numbers beside text: the rank r among training rows, as the two columns r and 1 - r.

    Rows with text are scaled to unit length, which would wipe out a number held in one column.
    """

    kind: Literal["ranks"] = "ranks"
    columns: list[str]
    quantiles: list[list[float]]

    @classmethod
    def fit(cls, dataset: Dataset, columns: list[str]) -> tuple["Ranks", Any]:
        known = (values[~np.isnan(values)] for values in dataset.number_columns(columns).T)
        quantiles = [np.quantile(values if len(values) else 0.0, _QUANTILES) for values in known]
        transformer = cls.model_construct(columns=columns, quantiles=np.array(quantiles).tolist())
        return transformer, transformer.transform(dataset)

    @property
    def names(self) -> list[str]:
        return self.columns

    @property
    def width(self) -> int:
        return 2

    def transform(self, dataset: Dataset) -> np.ndarray:
        ranks = dataset.number_columns(self.columns).astype(float, copy=False)
        for values, quantiles in zip(ranks.T, self.quantiles, strict=True):
            knots, tied = np.unique(quantiles, return_inverse=True)
            levels = np.bincount(tied, _QUANTILES) / np.bincount(tied)
            values[:] = np.where(np.isnan(values), 0.5, np.interp(values, knots, levels))
        return WEIGHT_BESIDE_TEXT * np.stack([ranks, 1 - ranks], axis=2).reshape(len(ranks), -1)

    def coefficients(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(("rank", "1 - rank"), weights, strict=True))

    @property
    def description(self) -> str:
        return "its rank"

    def to_onnx(self, graph: "Graph", schema: Schema) -> "Tensor":
        inputs = (graph.number_input(name).cast() for name in self.columns)
        return graph.join(list(map(_ranks_onnx, inputs, self.quantiles)))

    def select(self, kept: np.ndarray) -> "Ranks":
        quantiles = pick(self.quantiles, kept)
        return Ranks.model_construct(columns=pick(self.columns, kept), quantiles=quantiles)


def _ranks_onnx(values: "Tensor", quantiles: list[float]) -> "Tensor":
    """The line through the quantiles, as a sum of ramps."""
    knots, firsts, counts = np.unique(quantiles, return_index=True, return_counts=True)
    levels = (firsts + (counts - 1) / 2) / (len(quantiles) - 1)
    ramps = ((values - knots) / np.diff(knots, append=np.inf)).op("Clip", 0.0, 1.0)
    rank = ramps @ np.diff(levels, append=levels[-1])[:, None] + levels[0]
    rank = values.is_known().where(rank, 0.5)
    return (rank * [1.0, -1.0] + [0.0, 1.0]) * WEIGHT_BESIDE_TEXT


class Category(Transformer):
    """One feature with a 0/1 column for each level. A missing value is a level of its own."""

    kind: Literal["category"] = "category"
    column: str
    levels: list[str]
    has_rest: bool  # whether rare and unseen values have a last column; else they have none
    weight: float

    @classmethod
    def fit(cls, dataset: Dataset, column: str, sparse: bool) -> tuple["Category", Any]:
        cells = dataset.cells[column].compact()
        counts = dict(zip(cells.values, cells.counts().tolist(), strict=True))
        levels = sorted(counts, key=lambda level: (-counts[level], level))
        has_rest = len(levels) > MAX_LEVELS or counts[levels[-1]] < LEAST_ROWS
        if has_rest:
            levels = [level for level in levels[: MAX_LEVELS - 1] if counts[level] >= LEAST_ROWS]
        elif len(levels) == 2 and not sparse and fold(levels[0]) != fold(levels[1]):
            levels = levels[1:]  # one 0/1 column; an unseen value counts as the commoner level
        weight = WEIGHT_BESIDE_TEXT if dataset.schema.kind == "text" else 1.0
        transformer = cls.model_construct(
            column=column, levels=sorted(levels), has_rest=has_rest, weight=weight
        )
        return transformer, transformer.transform(dataset)

    @property
    def names(self) -> list[str]:
        return [self.column]

    @property
    def width(self) -> int:
        return len(self.levels) + self.has_rest

    def transform(self, dataset: Dataset) -> np.ndarray:
        cells = dataset.cells[self.column].compact()
        places = find_spellings(cells.values, self.levels)
        # An unknown level is -1, which picks the last row: the column for the rest, or all zeros.
        one_hot = np.eye(len(self.levels) + 1, self.width, dtype=bool)[places[cells.codes]]
        return one_hot if self.weight == 1 else self.weight * one_hot  # a byte a cell until joined

    def coefficients(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(level_names(self.levels), weights, strict=False))  # the rest may have none

    @property
    def description(self) -> str:
        return "a column for each level" if self.width > 1 else "0 or 1"

    def to_onnx(self, graph: "Graph", schema: Schema) -> "Tensor":
        table = self.weight * np.eye(len(self.levels) + 1, self.width)
        return graph.constant(table).take(level_places(graph, self.column, self.levels, schema), 0)

    def select(self, kept: np.ndarray) -> "Category":
        return self


class LevelCodes(Transformer):
    """Stands for a large category until it has its block, so that rows can be told apart.

    Each level is a random point. It is never saved.
    """

    kind: Literal["level codes"] = "level codes"
    column: str

    @property
    def names(self) -> list[str]:
        return [self.column]

    @property
    def width(self) -> int:
        return 2

    def transform(self, dataset: Dataset) -> np.ndarray:
        cells = dataset.cells[self.column].compact()
        hashes = np.array(
            [zlib.crc32(value.encode(errors="replace")) for value in cells.values], "u8"
        )
        return (mix_bits(hashes + 1).view("u4").reshape(-1, 2) / 2**32).astype("f4")[cells.codes]

    def select(self, kept: np.ndarray) -> "LevelCodes":
        return self


def level_names(levels: list[str]) -> list[str]:
    """As a reader sees them, and then a name for all other values."""

    def unused(word: str) -> str:
        return unused(f"({word})") if word in levels else word

    return [*(level or unused("(missing)") for level in levels), unused("(other)")]


def level_places(graph: "Graph", column: str, levels: list[str], schema: Schema) -> "Tensor":
    """`find_spellings` for the graph's input of this name. An unknown level comes after the last.

    An exact match comes first, since case can matter (aa, Aa). Then one in lower case.
    """
    texts, unknown = graph.string_input(column), len(levels)
    marks = missing_marks(schema.options.file.missing)
    likely = (each for level in levels for each in (level, fold(level), f"{fold(level)}.0"))
    spellings = sorted(marks.union(*map(lowered_spellings, likely)))
    places = find_spellings(["" if each in marks else each for each in spellings], levels)
    others = dict(zip(spellings, (places % (unknown + 1)).tolist(), strict=True))
    loose = texts.folded().look_up(others, unknown)
    if not levels:
        return loose
    exact = texts.look_up({level: place for place, level in enumerate(levels)}, unknown)
    return exact.op("Less", unknown).where(exact, loose)


def is_missing(texts: "Tensor", schema: Schema) -> "Tensor":
    """(rows, 1): which of these strings `blank_missing` would empty."""
    marks = dict.fromkeys(sorted(missing_marks(schema.options.file.missing)), 1)
    return texts.lowered().look_up(marks, 0).op("Equal", 1).expand(1)


def lowered_spellings(word: str) -> set[str]:
    """What `Tensor.lowered` makes of a word in its likely cases, such as ÉTÉ, Été and été."""
    # Composed, since İ in lower case is two characters. STRASSE is not a case of straße.
    cases = (unicodedata.normalize("NFC", each) for each in (word.upper(), word.capitalize()))
    alike = (each for each in cases if each.lower() == word.lower())
    return {each.encode().lower().decode() for each in (word, *alike)}
