"""Rows whose columns have been understood."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from swarm_ray.data.cells import Cells
from swarm_ray.data.schema import Schema
from swarm_ray.data.spelling import fold
from swarm_ray.data.table import take_rows

SHARED_FROM_CELLS = 1 << 22
_BLOCK = 1 << 20  # cells copied at a time
_HASHED = 1 << 15  # cells at a time, to stay in the cache


@dataclass(frozen=True, eq=False)
class Dataset:
    schema: Schema
    numbers: Any  # array or CSR matrix, with NaN for a missing value; float64 unless it is large
    positions: dict[str, int]  # where in `numbers` each column of numbers or dates is
    cells: dict[str, Cells]  # categories, texts, paths of pictures, and dates as written
    labels: np.ndarray | None = None  # strings for classes, float64 for a numeric target
    groups: np.ndarray | None = None
    group_values: Cells | np.ndarray | None = None  # as written; `groups` numbers them
    weights: np.ndarray | None = None  # all above zero
    times: np.ndarray | None = None  # `Schema.spell_time` spells one
    events: np.ndarray | None = None  # where the labels are times: False if censored
    exposures: np.ndarray | None = None
    source_rows: np.ndarray | None = None  # each row's number as read, if some were left out
    identifiers: Cells | np.ndarray | None = None  # numbers are only spelled when asked for
    id_name: str | None = None  # new rows may have ids that the training data lacked
    notes: list[str] = field(default_factory=list)
    # By column, what `features.extract` made of it. Each value has a `take(rows)`.
    extracted: dict[str, Any] = field(default_factory=dict)

    @property
    def n_rows(self) -> int:
        return int(self.numbers.shape[0])

    @property
    def ids(self) -> np.ndarray | None:
        return _spelled(self.identifiers)

    @property
    def group_names(self) -> np.ndarray | None:
        return _spelled(self.group_values)

    def take(self, rows: np.ndarray) -> "Dataset":
        rows = np.arange(self.n_rows)[rows]
        return replace(
            self,
            numbers=take_rows(self.numbers, rows),
            cells={name: cells.take(rows) for name, cells in self.cells.items()},
            **{name: getattr(self, name).take(rows) for name in self._by_row()},
            source_rows=rows if self.source_rows is None else self.source_rows[rows],
            extracted={name: made.take(rows) for name, made in self.extracted.items()},
        )

    def _by_row(self) -> list[str]:
        names = "labels groups group_values weights times events exposures identifiers"
        return [name for name in names.split() if getattr(self, name) is not None]

    def number_columns(self, names: Sequence[str]) -> Any:
        """A copy of these columns: CSR if the training data was sparse, else an array."""
        if isinstance(self.numbers, np.ndarray):
            return take_columns(self.numbers, self._places(names))
        return self.numbers[:, self._places(names)]

    def shared_columns(self, names: Sequence[str]) -> Any:
        """As `number_columns`, but a read-only view where that saves a large copy."""
        places = self._places(names)
        is_large = self.n_rows * len(names) >= SHARED_FROM_CELLS
        if is_large and isinstance(self.numbers, np.ndarray) and (np.diff(places) == 1).all():
            view = self.numbers[:, places[0] : places[-1] + 1]
            if view.flags.forc:
                view.flags.writeable = False
                return view
        return self.number_columns(names)

    def _places(self, names: Sequence[str]) -> np.ndarray:
        return np.fromiter(map(self.positions.__getitem__, names), np.intp, len(names))

    def raw_columns(self, names: Iterable[str]) -> dict[str, np.ndarray]:
        """Source values by column: floats with NaN for numbers, strings for the rest."""
        names = list(names)
        numeric = [name for name in names if name not in self.cells]
        block = self.number_columns(numeric)
        block = block if isinstance(block, np.ndarray) else block.toarray()
        columns = dict(zip(numeric, block.T, strict=True))
        return {
            name: self.cells[name].strings() if name in self.cells else columns[name]
            for name in names
        }

    def row_keys(self) -> np.ndarray:
        """A hash of each row's features, comparable between files that share a schema."""
        keys = np.zeros(self.n_rows, np.uint64)
        features = self.schema.features
        salts = mix_bits(np.arange(1, len(features) + 1, dtype=np.uint64))
        is_number = np.fromiter(map(self.positions.__contains__, features), bool, len(features))
        numeric = list(compress(features, is_number.tolist()))
        if not isinstance(self.numbers, np.ndarray):
            block = self.number_columns(numeric)
            hashes = _hash_numbers(block.data, salts[is_number][block.indices])
            running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashes)])
            keys += np.diff(running[block.indptr])
        elif numeric:
            step, places = _HASHED // len(numeric) + 1, self._places(numeric)
            # New rows are rounded as the training rows were, so that copies of those are found.
            precision, own_salts = np.float32 if self.schema.float32 else float, salts[is_number]
            for rows in (slice(start, start + step) for start in range(0, self.n_rows, step)):
                block = self.numbers[rows][:, places].astype(precision, copy=False)
                keys[rows] = _hash_numbers(block, own_salts).sum(axis=1)
        for name, salt in zip(
            compress(features, (~is_number).tolist()), salts[~is_number], strict=True
        ):
            if name in self.cells:
                cells = self.cells[name].compact()
                content = _CONTENT[features[name]]
                digests = (hashlib.sha256(content(value)).digest()[:8] for value in cells.values)
                keys += mix_bits(np.frombuffer(b"".join(digests), "<u8") ^ salt)[cells.codes]
        return keys

    def fingerprint(self) -> str:
        """Changes when a feature, label or group does; not when the file is only saved anew."""
        digest = hashlib.sha256("\n".join(self.schema.features).encode(errors="replace"))
        digest.update(self.row_keys().tobytes())
        beside = self.groups, self.weights, self.times, self.events, self.exposures
        for column in (self.labels, *beside):
            if column is not None:
                digest.update(np.ascontiguousarray(column).view(np.uint8).data)
        return digest.hexdigest()

    def summary(self) -> dict[str, Any]:
        """`features` counts columns: one for a category, and one for a text or a picture."""
        labels, task, spread = np.empty(0), None, None
        if self.labels is not None and self.schema.classes:
            labels, task = self.labels, "classification"
        elif self.labels is not None:
            quantiles = np.quantile(self.labels, [0, 0.5, 1]).tolist()
            task = "regression" if self.events is None else "survival"
            spread = dict(zip(("min", "median", "max"), quantiles, strict=True))
        classes, counts = np.unique(labels, return_counts=True)
        columns = zip(self.schema.names, self.schema.roles, self.schema.explanations(), strict=True)
        return {
            "rows": self.n_rows,
            "features": len(self.schema.features),
            "classes": len(classes),
            "target": self.schema.target if task else None,
            "task": task,
            "target_range": spread,
            "class_counts": dict(zip(classes.tolist(), counts.tolist(), strict=True)),
            "columns": [{"name": name, "role": role, "reason": why} for name, role, why in columns],
        }


def _spelled(column: Cells | np.ndarray | None) -> np.ndarray | None:
    if isinstance(column, np.ndarray):
        column = Cells.of_numbers(column)
    return None if column is None else column.strings()


def take_columns(numbers: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """A row-major copy. `take` would first copy the whole of a column-major array."""
    if numbers.flags.c_contiguous:
        return numbers.take(positions, axis=1)
    taken = np.empty((len(numbers), len(positions)), numbers.dtype)
    step = _BLOCK // (8 * len(positions) + 1) + 16
    for start in range(0, len(numbers), step):
        taken[start : start + step] = numbers[start : start + step, positions]
    return taken


_CONTENT = {
    "category": lambda value: fold(value).encode(errors="replace"),
    "text": lambda value: " ".join(value.lower().split()).encode(errors="replace"),
    "image": lambda path: Path(path).read_bytes(),
}


def mix_bits(bits: np.ndarray) -> np.ndarray:
    """The SplitMix64 finaliser. Zero stays zero."""
    bits = bits ^ (bits >> 30)
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= bits >> 27
    bits *= np.uint64(0x94D049BB133111EB)
    bits ^= bits >> 31
    return bits


def _hash_numbers(values: np.ndarray, salts: np.ndarray) -> np.ndarray:
    """Zero hashes to zero, so that sparse and dense rows agree."""
    one_spelling = np.add(values, 0.0, dtype=float)  # -0.0 becomes 0.0
    np.fmin(one_spelling, np.inf, out=one_spelling)  # and every NaN, infinity
    return mix_bits(mix_bits(one_spelling.view(np.uint64)) * (salts | 1))
