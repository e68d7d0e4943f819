"""A finished run, applied to new raw data."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from swarm_ray.data import Dataset, read_new
from swarm_ray.matrix import FeatureMatrix
from swarm_ray.store import storage
from swarm_ray.store.folder import read_result
from swarm_ray.store.model import Model, load_model
from swarm_ray.store.tables import read_history

Table = tuple[list[str], Iterator[Sequence[Any]]]  # a header, and rows
_CELLS_AT_A_TIME = 1_000_000


def load_run(folder: str | os.PathLike[str], size: int | None = None) -> "SavedRun":
    """Open a run folder. With `size`, use its largest saved subset of at most that size."""
    with storage.local_copy(os.fspath(folder)) as path:
        local = Path(path)
        return SavedRun(load_model(local, size), read_result(local), read_history(local))


class SavedRun:
    """`data` is a path, a DataFrame, a 2-D array or a list of texts, not yet encoded."""

    def __init__(self, model: Model, result: dict[str, Any], history: list[dict[str, Any]]) -> None:
        self._model = model
        self.result = result
        self.history = history
        self.notes: list[str] = []  # about the data last read, such as its unseen categories
        self.selected: list[str] = list(model.encoder.names)
        self.classes: list[str] = model.classes

    def predict(self, data: Any) -> np.ndarray:
        """One label for each row."""
        return np.array(self.classes)[self._model.classifier.predict(self.transform(data))]

    def scores(self, data: Any) -> np.ndarray:
        """Rows by `classes`: probabilities where the classifier has them, else margins."""
        return self._model.classifier.scores(self.transform(data))

    def transform(self, data: Any) -> Any:
        """The selected features, encoded as numbers: an array, or a sparse matrix for text."""
        return self._read(data)[1].values

    def prediction_table(self, data: Any, with_scores: bool = False) -> Table:
        """What `swarm-ray predict` writes."""
        dataset, matrix = self._read(data)
        classifier = self._model.classifier
        codes, scores = classifier.predict_with_scores(matrix.values)
        columns = [*_id_column(dataset), ("prediction", np.array(self.classes)[codes])]
        if with_scores:
            kind = "probability" if classifier.has_probabilities else "score"
            columns += zip([f"{kind}_{name}" for name in self.classes], scores.T, strict=True)
        rows = zip(*(column.tolist() for _, column in columns), strict=True)
        return [name for name, _ in columns], rows

    def feature_table(self, data: Any) -> Table:
        """What `swarm-ray transform` writes: columns as they were, terms as their weights."""
        dataset, matrix = self._read(data)
        before, target = _id_column(dataset), self._model.schema.target
        after = [] if dataset.labels is None else [(target, dataset.labels)]
        roles = self._model.schema.features
        raw = [name for name in self.selected if roles.get(name) in ("number", "date", "category")]
        starts = np.searchsorted(matrix.column_owners(), np.arange(len(self.selected)))

        def rows() -> Iterator[Sequence[Any]]:
            step = max(1, _CELLS_AT_A_TIME // matrix.values.shape[1])
            for start in range(0, dataset.n_rows, step):
                span = np.arange(start, min(start + step, dataset.n_rows))
                encoded = matrix.values[span][:, starts]
                encoded = encoded.toarray() if matrix.is_sparse else encoded
                cells = dict(zip(self.selected, encoded.T, strict=True))
                cells |= dataset.take(span).raw_columns(raw)
                yield from zip(
                    *(column[span].tolist() for _, column in before),
                    *map(_spelled, cells.values()),
                    *(column[span].tolist() for _, column in after),
                    strict=True,
                )

        return [*dict(before), *self.selected, *dict(after)], rows()

    def _read(self, data: Any) -> tuple[Dataset, FeatureMatrix]:
        model = self._model
        with ExitStack() as stack:
            if isinstance(data, str | os.PathLike):
                data = stack.enter_context(storage.local_copy(os.fspath(data)))
            needed = model.encoder.source_columns
            dataset = read_new(data, model.schema, needed=needed, labelled=False)
            self.notes = dataset.notes
            return dataset, model.encoder.transform(dataset)


def _id_column(dataset: Dataset) -> list[tuple[str, np.ndarray]]:
    ids = dataset.ids
    return [] if ids is None else [(dataset.id_name or "id", ids)]


def _spelled(column: np.ndarray) -> list[Any]:
    """Whole numbers without a decimal point."""
    if column.dtype.kind != "f":
        return column.tolist()
    return [int(x) if x.is_integer() and abs(x) < 1e15 else x for x in column.tolist()]
