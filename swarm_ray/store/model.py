"""The model as plain data: JSON and arrays, never a pickle."""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from swarm_ray.config.classifiers import ClassifierOptions
from swarm_ray.data import Schema
from swarm_ray.errors import InputError
from swarm_ray.features import Encoder
from swarm_ray.learners import FittedClassifier, fit_classifier, load_classifier
from swarm_ray.matrix import FeatureMatrix, checked_csr
from swarm_ray.store.atomic import write_atomically
from swarm_ray.store.folder import read_json, reading, write_json

DESCRIPTION, CLASSIFIER, TRAINING_ROWS = "model.json", "model.npz", "sizes.npz"


@dataclass(frozen=True)
class Model:
    schema: Schema
    encoder: Encoder  # of the selected features only
    classes: list[str]
    classifier: FittedClassifier


@dataclass(frozen=True)
class TrainingRows:
    """What the model is fitted on."""

    schema: Schema
    encoder: Encoder
    matrix: FeatureMatrix
    y: np.ndarray
    classes: list[str]


def save_model(
    folder: Path,
    rows: TrainingRows,
    chosen: np.ndarray,
    curve: list[np.ndarray],
    options: ClassifierOptions,
    seed: int,
) -> None:
    """Store the classifier of the `chosen` features, and the rows to fit one for any other size."""
    matrix, used = rows.matrix, np.unique(np.concatenate(curve))
    classifier = fit_classifier(matrix.select(matrix.mask(chosen)), rows.y, options, seed)
    arrays = {
        CLASSIFIER: classifier.state(),
        TRAINING_ROWS: {"y": rows.y, **_matrix_arrays(matrix.select(matrix.mask(used)))},
    }
    description = {
        "checksums": {name: _write_arrays(folder / name, each) for name, each in arrays.items()},
        "schema": rows.schema.model_dump(mode="json"),
        "encoder": rows.encoder.select(matrix.mask(used)).to_json(),
        "classes": rows.classes,
        "options": options.model_dump(mode="json", include=set(ClassifierOptions.model_fields)),
        "seed": seed,
        "size": len(chosen),
        "subsets": {len(subset): np.searchsorted(used, subset).tolist() for subset in curve},
    }
    write_json(folder / DESCRIPTION, description, indent=None)


def load_model(folder: Path, size: int | None = None) -> Model:
    """The run's model, or the one on the largest saved subset of at most `size` features."""
    description = read_json(folder / DESCRIPTION)
    with reading(folder / DESCRIPTION):
        size = _saved_size(description, size)
        encoder = Encoder.from_json(description["encoder"])
        mask = np.isin(np.arange(len(encoder.names)), description["subsets"][str(size)])
        if size == description["size"]:
            classifier = load_classifier(_read_arrays(folder / CLASSIFIER, description))
        else:
            arrays = _read_arrays(folder / TRAINING_ROWS, description)
            options = ClassifierOptions.model_validate(description["options"])
            matrix = _matrix(arrays).select(mask)
            classifier = fit_classifier(matrix, arrays["y"], options, description["seed"])
        schema = Schema.model_validate(description["schema"])
        return Model(schema, encoder.select(mask), description["classes"], classifier)


def _saved_size(description: dict[str, Any], wanted: int | None) -> int:
    if wanted is None:
        return description["size"]
    sizes = sorted(map(int, description["subsets"]))
    if wanted < sizes[0]:
        raise InputError(f"no saved subset has {wanted} features or fewer; the sizes are {sizes}")
    return max(size for size in sizes if size <= wanted)


def _write_arrays(path: Path, arrays: dict[str, Any]) -> str:
    stream = io.BytesIO()
    np.savez(stream, **arrays)
    content = stream.getvalue()
    write_atomically(path, content)
    return hashlib.sha256(content).hexdigest()


def _read_arrays(path: Path, description: dict[str, Any]) -> dict[str, np.ndarray]:
    with reading(path):
        content = path.read_bytes()
        if hashlib.sha256(content).hexdigest() != description["checksums"][path.name]:
            raise ValueError(
                f"it does not match {DESCRIPTION}; `swarm-ray resume` writes both anew"
            )
        return dict(np.load(io.BytesIO(content), allow_pickle=False))


def _matrix_arrays(matrix: FeatureMatrix) -> dict[str, np.ndarray]:
    values, arrays = matrix.values, {"feature_of_column": matrix.column_owners()}
    if not matrix.is_sparse:
        return {"values": values, **arrays}
    return {"data": values.data, "indices": values.indices, "indptr": values.indptr, **arrays}


def _matrix(arrays: dict[str, np.ndarray]) -> FeatureMatrix:
    owners = arrays["feature_of_column"]
    if "values" in arrays:
        return FeatureMatrix(arrays["values"], owners)
    values = checked_csr(arrays, (len(arrays["y"]), len(owners)))
    return FeatureMatrix(values, owners)
