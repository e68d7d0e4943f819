"""How new rows differ from the training rows, added up a batch at a time. It needs no labels."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.data import Dataset, Schema
from swarm_ray.data.cells import Cells
from swarm_ray.data.spelling import find_spellings
from swarm_ray.errors import amount, counted
from swarm_ray.features import Encoder
from swarm_ray.features.blocks.block import Block
from swarm_ray.features.blocks.level_means import LevelMeans
from swarm_ray.features.columns import Category
from swarm_ray.procedure.inputs import encoder_columns
from swarm_ray.procedure.profiles import (
    N_BINS,
    ROUNDING,
    Profile,
    Profiles,
    all_levels,
    column_key,
    count_blank,
    count_present,
    encoded_features,
    raw_columns,
)
from swarm_ray.procedure.result import FeatureDrift

GROSS = 0.4  # the share of the rows that used to be in order, and are no longer
FALSE_ALARMS = 0.005  # at most, as a share of sound files
LEAST_USUAL_SHARE = 0.02  # what no training row had may still befall a row or two
MOST_NOTES = 5
_UNKNOWN = Profile(rows=0)


class GrossDrift:
    """Watches for a column that has gone blank or changed its unit, at little cost."""

    def __init__(self, encoder: Encoder, schema: Schema, profiles: Profiles) -> None:
        self.numbers, self.strings = raw_columns(encoder, schema)
        self.profiles = {
            name: profiles.get(column_key(name, schema), _UNKNOWN)
            for name in self.numbers + self.strings
        }
        self.n_rows = 0
        self._fences = _limits([self.profiles[name].fences for name in self.numbers])
        self._counts = np.zeros((3, len(self.numbers)), int)  # missing, zero, beyond the fences
        self._places = {name: at for at, name in enumerate(self.numbers)}
        self._blank = Counter[str]()

    def add(self, dataset: Dataset) -> None:
        self.n_rows += dataset.n_rows
        self._blank.update({name: count_blank(dataset.cells[name]) for name in self.strings})
        if self.numbers:
            values = np.ascontiguousarray(dataset.shared_columns(self.numbers).T)
            is_zero = values == 0
            kinds = np.isnan(values), is_zero, _is_outside(values, self._fences) & ~is_zero
            self._counts += list(map(_count, kinds))

    def notes(self) -> list[str]:
        # The reader has a note of its own for numbers that are missing in every row.
        numbers = (name for name in self.numbers if self.n_missing(name) < self.n_rows)
        notes = list(filter(None, map(self.note, [*numbers, *self.strings])))
        if (more := len(notes) - MOST_NOTES) > 0:
            notes[MOST_NOTES:] = [f"Likewise {counted(more, 'more column')}."]
        return notes

    def n_missing(self, name: str) -> int:
        place = self._places.get(name)
        return self._blank[name] if place is None else int(self._counts[0, place])

    def note(self, name: str) -> str | None:
        profile = self.profiles.get(name, _UNKNOWN)
        n_rows, n_missing = self.n_rows, self.n_missing(name)
        if self.is_gross(n_missing, n_rows, profile.missing, profile):
            before = f"{'' if profile.fill is None else 'at most '}{profile.missing:.0%}"
            return (
                f"Drift: {name!r} is missing in {n_missing / n_rows:.0%} of the rows, "
                f"against {before} in training."
            )
        if not profile.fences or not profile.range:
            return None
        _, n_zero, n_beyond = self._counts[:, self._places[name]].tolist()
        if not self.is_gross(n_beyond, n_rows - n_missing - n_zero, profile.beyond_fences, profile):
            return None
        low, high = map(amount, profile.range)
        return (
            f"Drift: {name!r} is far from its usual values in {n_beyond / n_rows:.0%} of the rows; "
            f"in training it ran from {low} to {high}. Has its unit changed?"
        )

    def is_gross(self, count: int, n_rows: int, before: float, profile: Profile) -> bool:
        """Whether a share has grown by much, and by more than chance (Chernoff's bound)."""
        if not count or not profile.rows:
            return False
        share, usual = count / n_rows, (before * profile.rows + 1) / (profile.rows + 2)
        usual = max(usual, LEAST_USUAL_SHARE)
        if share < usual + GROSS * (1 - usual):
            return False
        pairs = (share, usual), (1 - share, 1 - usual)
        divergence = sum(now * math.log(now / then) for now, then in pairs if now)
        # The rows of one file often resemble each other, and so are worth fewer independent ones.
        worth, n_tests = min(n_rows, 2 * n_rows**0.5), 2 * len(self.profiles)
        return worth * divergence > math.log(n_tests / FALSE_ALARMS)


class Drift:
    """Compares each feature's whole distribution, beside what `gross` watches for."""

    def __init__(self, encoder: Encoder, schema: Schema, profiles: Profiles) -> None:
        self.gross, self._profiles = GrossDrift(encoder, schema, profiles), profiles
        self._columns = dict(zip(encoder.names, encoder_columns(encoder), strict=True))
        self._encoded = encoded_features(encoder, schema)
        self._known = _known_levels(encoder, schema)
        self._with_levels = [name for name in self.gross.strings if name in schema.whole_columns]
        self._of_numbers, self._of_encoded = (
            _Histograms(names, list(map(self._profile, names)))
            for names in (self.gross.numbers, [] if encoder.sparse else list(self._encoded))
        )
        self._by_level: dict[str, Any] = {}
        self._present = np.zeros(len(self._encoded), int)  # of sparse features
        self._unseen = Counter[str]()

    def add(self, dataset: Dataset, matrix: FeatureMatrix) -> None:
        """`matrix` is what the encoder made of the rows."""
        self.gross.add(dataset)
        if self.gross.numbers:
            self._of_numbers.add(dataset.shared_columns(self.gross.numbers))
        for name in self._with_levels:
            self._add_levels(name, dataset.cells[name].compact())
        columns = list(self._encoded.values())
        if matrix.is_sparse:
            self._present += count_present(matrix.values, columns)
        else:
            self._of_encoded.add(matrix.values[:, columns])

    def _profile(self, feature: str) -> Profile:
        return self._profiles.get(feature, _UNKNOWN)

    def by_feature(self) -> list[FeatureDrift]:
        by_presence = np.c_[self.gross.n_rows - self._present, self._present]
        bins = self._by_level | dict(zip(self._encoded, by_presence, strict=True))
        outside = dict[str, int]()
        for histograms in (self._of_numbers, self._of_encoded):
            for name, counts, n_outside in histograms.by_name():
                bins[name], outside[name] = counts, n_outside
        return [self._describe(name, bins[name], outside.get(name)) for name in self._columns]

    def _add_levels(self, name: str, cells: Cells) -> None:
        levels, counts = self._profile(name).levels, cells.counts() * _is_filled(cells)
        places = find_spellings(cells.values, levels) % (len(levels) + 1)
        by_level = np.bincount(places, counts, len(levels) + 1)
        self._by_level[name] = self._by_level.get(name, 0) + by_level
        if name in self._known:
            is_new = find_spellings(cells.values, self._known[name]) < 0
            self._unseen[name] += int(counts[is_new].sum())

    def _describe(self, name: str, counts: np.ndarray, n_outside: int | None) -> FeatureDrift:
        """A term is missing where its whole text is."""
        profile, column, n_rows = self._profile(name), self._columns[name], self.gross.n_rows
        of_column, psi = self.gross.profiles.get(column, _UNKNOWN), None
        if profile.shares:
            before = [*profile.shares, profile.missing if profile.fill is None else 0]
            psi = stability_index(np.array(before), np.append(counts, n_rows - counts.sum()))
        return FeatureDrift(
            feature=name,
            psi=psi,
            missing=self.gross.n_missing(column) / n_rows
            if column in self.gross.profiles
            else None,
            unseen=self._unseen[name] / n_rows if name in self._known else None,
            out_of_range=n_outside / n_rows if profile.range and n_outside is not None else None,
            missing_before=of_column.missing if of_column.rows and of_column.fill is None else None,
            moves_on=profile.moves_on,
            note=self.gross.note(column) or self._note_on_levels(name),
        )

    def _note_on_levels(self, name: str) -> str | None:
        """Only where the levels are few: new customers or postcodes are to be expected."""
        profile, n_unseen, n_rows = self._profile(name), self._unseen[name], self.gross.n_rows
        is_closed = profile.levels and profile.shares[-1] < LEAST_USUAL_SHARE
        if not is_closed or not self.gross.is_gross(n_unseen, n_rows, 0, profile):
            return None
        return f"Drift: {name!r} is new to the model in {n_unseen / n_rows:.0%} of the rows."


class _Histograms:
    """Of several columns of numbers at once."""

    def __init__(self, names: list[str], profiles: list[Profile]) -> None:
        self._names, self._profiles = names, profiles
        self._range = _limits([each.range for each in profiles])
        self._fills = np.array([each.fill for each in profiles], float)[:, None]
        self._edges = np.full((N_BINS, len(names), 1), np.inf)
        for at, profile in enumerate(profiles):
            self._edges[: len(profile.edges) + 1, at, 0] = [-np.inf, *profile.edges]
        self._above = np.zeros((N_BINS, len(names)), int)
        self._outside = np.zeros(len(names), int)

    def add(self, block: np.ndarray) -> None:
        values = np.array(block.T, float, order="C")
        np.copyto(values, self._fills, where=np.isnan(values))
        self._above += [_count(values > edges) for edges in self._edges]
        self._outside += _count(_is_outside(values, self._range))

    def by_name(self) -> Iterator[tuple[str, np.ndarray, int]]:
        """The rows in each bin, and those out of range."""
        counts = -np.diff(self._above, axis=0, append=0)
        for at, (name, profile) in enumerate(zip(self._names, self._profiles, strict=True)):
            yield name, counts[: len(profile.edges) + 1, at], int(self._outside[at])


def stability_index(before: np.ndarray, counts: np.ndarray) -> float:
    """The PSI, from each bin's share in training and its new rows. An empty bin gets half a row."""
    is_used = (before > 0) | (counts > 0)
    before, now, least = before[is_used], counts[is_used] / counts.sum(), 0.5 / counts.sum()
    now = np.where(now > 0, now, np.minimum(least, before))
    before = np.where(before > 0, before, np.minimum(1e-4, now))
    return float(np.sum((now - before) * np.log(now / before)))


def _known_levels(encoder: Encoder, schema: Schema) -> dict[str, list[str]]:
    known = {}
    for part in encoder.parts:
        for each in [part.plain, *part.components] if isinstance(part, Block) else [part]:
            name = part.source_columns[0]
            if isinstance(each, Category) and (levels := all_levels(each, schema)):
                known[name] = levels
            elif isinstance(each, LevelMeans):
                known[name] = each.levels
    return {name: own for name, own in known.items() if schema.features[name] == "category"}


def _limits(pairs: list[tuple[float, float] | None]) -> np.ndarray:
    """(2, columns, 1), with room for rounding."""
    ends = np.array([pair or (-np.inf, np.inf) for pair in pairs]).reshape(-1, 2)
    return (ends + np.abs(ends) * [-ROUNDING, ROUNDING]).T[..., None]


def _is_outside(values: np.ndarray, limits: np.ndarray) -> np.ndarray:
    return (values < limits[0]) | (values > limits[1])


def _is_filled(cells: Cells) -> np.ndarray:
    return np.fromiter(map(bool, cells.values), bool, len(cells.values))


def _count(masks: np.ndarray) -> np.ndarray:
    """Along each line. Counting the bits is several times as quick as a sum."""
    return np.bitwise_count(np.packbits(masks, axis=1)).sum(axis=1, dtype=int)
