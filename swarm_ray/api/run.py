"""A finished run, applied to new raw data."""

import html
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from swarm_ray.config.loading import locate
from swarm_ray.core.matrix import as_dense
from swarm_ray.data import Dataset, stream_new
from swarm_ray.data.new import stream_with_outcomes
from swarm_ray.data.schema import Role
from swarm_ray.errors import InputError, RunError
from swarm_ray.export import write_model
from swarm_ray.features.wild import WildCells, wild_cells, wild_notes
from swarm_ray.files import storage
from swarm_ray.files.atomic import current, unmoved, write_atomically
from swarm_ray.files.mirror import writable_folder
from swarm_ray.learners.problem import Problem
from swarm_ray.procedure.drift import GrossDrift
from swarm_ray.procedure.explaining import Explanations
from swarm_ray.procedure.predictor import Predictor
from swarm_ray.procedure.profiles import Profiles, profile_saved_rows
from swarm_ray.procedure.result import Result, Scored
from swarm_ray.procedure.scoring import Scoring
from swarm_ray.report.verdict import headline
from swarm_ray.store.folder import REPORT, locked, read_result, reading, refuse_taken
from swarm_ray.store.model import load_model, load_training
from swarm_ray.store.results import write_result
from swarm_ray.store.tables import read_history
from swarm_ray.tasks import Prediction

Table = tuple[list[str], Iterator[Sequence[Any]]]  # a header, and rows
Columns = list[tuple[str, np.ndarray]]
_CELLS_AT_A_TIME = 1_000_000


def load_run(
    folder: str | os.PathLike[str], size: int | None = None, budget: float | None = None
) -> "Run":
    """Open a run folder. With a `size` or a `budget`, use its costliest saved subset within it."""
    origin = locate(os.fspath(folder))
    with storage.local_copy(os.fspath(folder)) as path:
        local = Path(path)
        predictor, result, history = (
            load_model(local, size, budget),
            read_result(local),
            read_history(local),
        )
    report, copy = partial(_read_report, origin), partial(_copy, origin)
    return Run(predictor, result, history, report, copy, partial(_read_training, origin))


def save_result(folder: Path, result: Result) -> None:
    """With its report."""
    from swarm_ray.report.run import render_report  # its libraries are slow to import

    try:
        report = render_report(result)
    except Exception as error:
        write_result(folder, result, "<p>The report could not be drawn. See result.json.</p>")
        raise RunError(
            f"the result and the model are saved, but not the report: {error}"
        ) from error
    write_result(folder, result, report)


def _read_report(origin: str) -> str:
    with storage.local_copy(origin) as path, reading(Path(path, REPORT)):
        return current(Path(path), REPORT).read_text(encoding="utf-8")


def _read_training(origin: str, features: list[str]) -> Problem:
    with storage.local_copy(origin) as path:
        return load_training(Path(path), features)


def _copy(origin: str, folder: Path) -> None:
    with storage.local_copy(origin) as path:
        for name, file in (storage.files_under(Path(path), "") | unmoved(Path(path))).items():
            write_atomically(folder / name, file.read_bytes())


class Run:
    """A selection with its model and assessment, as `select` and `load_run` return it.

    `data` is a path, a data frame, a 2-D array or a list of texts, as raw as the training data.
    """

    def __init__(
        self,
        predictor: Predictor,
        result: dict[str, Any],
        history: list[dict[str, Any]],
        report: Callable[[], str],
        write: Callable[[Path], None],
        training: Callable[[list[str]], Problem],
    ) -> None:
        self._predictor, self._report, self._write = predictor, report, write
        self._training = training
        self.result = result
        self.history = history
        self.notes: list[str] = []  # about the data last read, such as its unseen categories
        self.selected: list[str] = list(predictor.encoder.names)
        self.classes: list[Any] = predictor.task.labels(
            np.arange(predictor.task.n_classes)
        ).tolist()

    def __repr__(self) -> str:
        return f"<Run: {headline(self.result)}>"

    def _repr_html_(self) -> str:
        # In a frame of its own, so that the report's styles and the notebook's stay apart.
        page = html.escape(self._report())
        return f'<iframe srcdoc="{page}" style="width: 100%; height: 50em; border: 0"></iframe>'

    @property
    def estimator(self) -> Any:
        """The fitted copy of an estimator object that `select` was given; else None.

        It takes what `transform` gives, and predicts positions in `classes`.
        """
        model = self._predictor.model
        return model and getattr(model.fitted, "estimator", None)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a new run folder."""
        with writable_folder(os.fspath(folder), new=True) as local:
            refuse_taken(local)
            with locked(local):
                self._write(local)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the model as a .sql or .onnx file. `notes` then names columns that ONNX blurs."""
        self.notes = write_model(self._predictor, Path(path))

    def predict(self, data: Any, horizon: float | None = None) -> np.ndarray:
        """A label, number or risk for each row; with `horizon`, its chance to last so long."""
        answers = [answer for _, answer in self._answers(data, horizon)]
        if horizon is not None:
            return np.concatenate([answer.scores[:, 0] for answer in answers])
        return self._predictor.task.labels(np.concatenate([each.predicted for each in answers]))

    def scores(self, data: Any) -> np.ndarray:
        """Rows by `classes`: probabilities where the model has them, else margins."""
        return np.concatenate([answer.scores for _, answer in self._answers(data)])

    def score(self, data: Any, by: str | None = None, *, labels: str | None = None) -> Scored:
        """What `swarm-ray score --json` prints: scores, calibration and each feature's drift.

        `data` has the target as a column, or is (X, y), or `labels` names a file of them. Without
        any there is only the drift. `by` names a column whose groups are also scored one by one.
        """
        if not isinstance(by, str | None):
            raise InputError("`by` is the name of a column; give a target as score((X, y))")
        data, y = data if isinstance(data, tuple) and len(data) == 2 else (data, None)
        source = os.fspath(data) if isinstance(data, str | os.PathLike) else "the data"
        schema, needed = self._predictor.schema, self._predictor.encoder.source_columns
        with _local(data) as rows, _local(labels) as file:
            batches = stream_with_outcomes(rows, schema, needed, by, file, y)
            scored = Scoring(self._predictor, self.result, source, by).of(batches, self._profiles)
        self.notes = list(scored["notes"])
        return scored

    def explain(self, data: Any) -> Any:
        """The columns of `predict --explain`: a pandas frame for one, else arrays by name."""
        parts = [
            dict(columns) | {"prediction": self._predictor.task.labels(answer.predicted)}
            for answer, columns in self._predictions(data, explains=True)
        ]
        columns = {name: np.concatenate([each[name] for each in parts]) for name in parts[0]}
        return (
            type(data)(columns, index=data.index)
            if hasattr(data, "iloc") and data.ndim == 2
            else columns
        )

    def transform(self, data: Any) -> Any:
        """The selected features, encoded as numbers: an array, or a sparse matrix for text.

        Missing numbers are filled in. After `select` with an estimator object, the features are as
        that was given them, which may be a frame.
        """
        encoder = self._predictor.encoder
        encoder = encoder if encoder.given else encoder.imputing()
        blocks = [encoder.transform(dataset) for dataset in self._read(data)]
        if encoder.sparse:
            from scipy.sparse import vstack

            return vstack([block.values for block in blocks], format="csr")
        values = np.concatenate([block.values for block in blocks])
        return encoder.given.table(values, blocks[0].column_names)[0] if encoder.given else values

    def prediction_table(
        self,
        data: Any,
        with_scores: bool = False,
        horizon: float | None = None,
        explains: bool = False,
    ) -> Table:
        """What `swarm-ray predict` writes. A large file is read as the rows are asked for."""
        predictions = self._predictions(data, with_scores, horizon, explains)
        return _chained(columns for _, columns in predictions)

    def feature_table(self, data: Any) -> Table:
        """What `swarm-ray transform` writes: columns as they were, terms as their weights."""
        return _chained(map(self._features_of, self._read_in_parts(data)))

    def _features_of(self, dataset: Dataset) -> Columns:
        matrix = self._predictor.encoder.transform(dataset)
        before = [each for each in _id_column(dataset) if each[0] not in self.selected]
        of_target: dict[Role, Any] = {
            "exposure": dataset.exposures,
            "event": dataset.events,
            "target": dataset.labels,
        }
        name_of = self._predictor.schema.column_with
        after = [(name_of(role) or role, own) for role, own in of_target.items() if own is not None]
        raw = [name for name in self.selected if name in self._predictor.schema.whole_columns]
        starts = np.searchsorted(matrix.column_owners(), np.arange(len(self.selected)))

        encoded = as_dense(matrix.values[:, starts])
        cells = dict(zip(self.selected, encoded.T, strict=True)) | dataset.raw_columns(raw)
        spelled = [(name, _spelled(column)) for name, column in cells.items()]
        return [*before, *spelled, *after]

    def _predictions(
        self,
        data: Any,
        with_scores: bool = False,
        horizon: float | None = None,
        explains: bool = False,
    ) -> Iterator[tuple[Prediction, Columns]]:
        for dataset, answer in self._answers(data, horizon, in_parts=explains):
            columns = self._predictor.columns(answer, with_scores or horizon is not None)
            explained = self._explanations.columns(dataset) if explains else []
            yield answer, [*_id_column(dataset), *columns, *explained]

    @cached_property
    def _explanations(self) -> Explanations:
        return Explanations(self._predictor, self._training(self.selected))

    @cached_property
    def _profiles(self) -> Profiles:
        predictor = self._predictor
        if not predictor.profiles:
            with suppress(InputError):  # the saved rows may have been deleted
                matrix = self._training(self.selected).matrix
                return profile_saved_rows(predictor.encoder, predictor.schema, matrix)
        return predictor.profiles

    def _answers(
        self, data: Any, horizon: float | None = None, in_parts: bool = False
    ) -> Iterator[tuple[Dataset, Prediction]]:
        exposure = self._predictor.schema.column_with("exposure")
        for rows in self._read_in_parts(data) if in_parts else self._read(data):
            if exposure and rows.exposures is None:
                self.notes.append(f"Without {exposure!r}, each prediction is for one unit of it.")
            yield rows, self._predictor.predict(rows, horizon)

    def _read_in_parts(self, data: Any) -> Iterator[Dataset]:
        """For a table with a cell for each feature, which may be far larger than its input."""
        step = max(1, _CELLS_AT_A_TIME // len(self.selected))
        for dataset in self._read(data):
            for start in range(0, dataset.n_rows, step):
                yield dataset.take(np.arange(start, min(start + step, dataset.n_rows)))

    def _read(self, data: Any) -> Iterator[Dataset]:
        predictor = self._predictor
        drift = GrossDrift(predictor.encoder, predictor.schema, self._profiles)
        wild, n_rows = list[WildCells](), 0
        with _local(data) as rows:
            for dataset in stream_new(rows, predictor.schema, predictor.encoder.source_columns):
                wild += wild_cells(predictor.encoder, dataset, n_rows)
                self.notes, n_rows = dataset.notes + wild_notes(wild), n_rows + dataset.n_rows
                drift.add(dataset)
                yield dataset
        self.notes += drift.notes()


def _local(data: Any) -> AbstractContextManager[Any]:
    is_path = isinstance(data, str | os.PathLike)
    return storage.local_copy(os.fspath(data)) if is_path else nullcontext(data)


def _chained(parts: Iterator[Columns]) -> Table:
    """The first is made at once, so that most faults in the data show before any output."""
    first = next(parts)
    cells = ([column.tolist() for _, column in part] for part in chain([first], parts))
    return [name for name, _ in first], (row for part in cells for row in zip(*part, strict=True))


def _id_column(dataset: Dataset) -> Columns:
    ids = dataset.ids
    return [] if ids is None else [(dataset.id_name or "id", ids)]


def _spelled(column: np.ndarray) -> np.ndarray:
    """Whole numbers without a decimal point."""
    if column.dtype.kind != "f":
        return column
    is_whole, cells = (column == np.round(column)) & (np.abs(column) < 1e15), column.astype(object)
    cells[is_whole] = column[is_whole].astype(np.int64)
    return cells
