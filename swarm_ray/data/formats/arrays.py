"""MATLAB's .mat and NumPy's .npz and .npy: a matrix of features, and a vector of labels."""

import io
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from swarm_ray.data.cells import Cells, spell_value
from swarm_ray.data.formats.content import check_unpacked_size, reading
from swarm_ray.data.formats.memory import table_of_columns, table_of_matrix
from swarm_ray.data.formats.request import ReadRequest
from swarm_ray.data.spelling import tidy
from swarm_ray.data.table import RawTable
from swarm_ray.errors import InputError, listed

_FEATURES = ("x", "data", "features", "fea")
_LABELS = ("y", "labels", "label", "target", "targets", "class", "classes", "gnd")
_NAMES = ("feature_names", "features", "names", "columns", "genes")
# Version 4 has no signature. It starts with five integers, in either byte order: a type, rows,
# columns, whether it is complex, and the length of the name that follows.
_MAT_4 = re.compile(
    rb"(?s)(.\0{3}.{8}[\0\1]\0{3}.\0{3}|\0\0[\3\4].{9}\0{3}[\0\1]\0{3}.)[A-Za-z]\w*\0"
)


def is_mat(data: bytes) -> bool:
    return (data.startswith(b"MATLAB ") and b"MAT-file" in data[:30]) or bool(_MAT_4.match(data))


def read_mat(data: bytes, source: str, request: ReadRequest) -> RawTable:
    from scipy.io import loadmat

    if data.startswith(b"MATLAB 7.3"):
        raise InputError(f"{source} is in MATLAB's HDF5 format; save it with the -v7 option")
    with reading(source, "MATLAB file"):
        stored = loadmat(io.BytesIO(data))
        if "None" in stored:  # SciPy's name for an object that it cannot open
            del stored["None"]
            if not any(name[:2] != "__" for name in stored):
                raise InputError(
                    f"{source} holds a MATLAB table or other object, which only MATLAB reads; "
                    "save it with writetable, or as a matrix X and labels y"
                )
        arrays = dict(_mat_arrays({tidy(key): stored[key] for key in stored if key[:2] != "__"}))
    return _table(arrays, source, request)


def _mat_arrays(stored: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """The variables. A struct gives its fields, as `X` if it is alone and else as `train.X`."""
    structs = [name for name, array in stored.items() if array.dtype.names]
    for name, array in stored.items():
        if name not in structs:
            yield name, _without_cells(array)
            continue
        fields = {
            field: array[field].item() if array.size == 1 else array[field]
            for field in array.dtype.names
        }
        for field, value in _mat_arrays(fields):
            yield field if len(structs) == 1 and field not in stored else f"{name}.{field}", value


def _without_cells(array: Any) -> Any:
    """MATLAB's cell arrays wrap each string in an array of its own."""
    if array.dtype != object:
        return array
    cells = [np.ravel(cell)[0] if np.size(cell) == 1 else "" for cell in array.flat]
    return np.array(list(map(spell_value, cells))).reshape(array.shape)


def is_numpy(data: bytes) -> bool:
    return data.startswith(b"\x93NUMPY") or (data.startswith(b"PK") and b".npy" in data[:300])


def read_numpy(data: bytes, source: str, request: ReadRequest) -> RawTable:
    with reading(source, "NumPy file of numbers and strings"):
        # Unpickling would run whatever the file's author wished.
        stored = np.load(io.BytesIO(data), allow_pickle=False)
        if isinstance(stored, np.ndarray):
            return table_of_matrix(source, stored)
        check_unpacked_size(source, sum(member.file_size for member in stored.zip.infolist()))
        arrays = dict(stored)
        if {"data", "indices", "indptr", "shape"} <= arrays.keys():
            arrays["X"] = _compressed_matrix(arrays)
    return _table(arrays, source, request)


def _compressed_matrix(arrays: dict[str, Any]) -> Any:
    """Takes out what `scipy.sparse.save_npz` writes."""
    from scipy.sparse import csc_matrix, csr_matrix

    kind = (
        csc_matrix
        if spell_value(np.asarray(arrays.pop("format", "")).item()) == "csc"
        else csr_matrix
    )
    parts = tuple(arrays.pop(name) for name in ("data", "indices", "indptr"))
    matrix = kind(parts, shape=tuple(arrays.pop("shape")))
    matrix.check_format()
    return matrix


def _table(arrays: dict[str, Any], source: str, request: ReadRequest) -> RawTable:
    matrices = {
        name: array for name, array in arrays.items() if array.ndim > 1 and min(array.shape) > 1
    }
    vectors = {
        name: np.ravel(array.toarray() if hasattr(array, "toarray") else array)
        for name, array in arrays.items()
        if name not in matrices and array.ndim
    }
    chosen = _pick({name: array for name, array in arrays.items() if array.ndim == 2}, _FEATURES)
    chosen = chosen or (next(iter(matrices)) if len(matrices) == 1 else None)
    if not matrices and len(vectors) > 2 and len(set(map(len, vectors.values()))) == 1:
        return table_of_columns(source, list(vectors), list(vectors.values()))
    if chosen is None:
        raise InputError(
            f"{source} holds {listed(list(arrays)) or 'nothing'}; "
            "call the matrix of features X, and the labels y"
        )
    matrix = arrays[chosen]
    vectors.pop(chosen, None)
    notes = []
    wanted = request.schema.target if request.schema else request.options.target
    label = _pick(vectors, (wanted.lower(), *_LABELS) if wanted else _LABELS)
    if label is None and len(vectors) == 1 and not _pick(vectors, _NAMES):
        (label,) = vectors
        notes.append(f"Took {label!r}, the only vector in {source}, as the labels.")
    n_labels = len(vectors[label]) if label else None
    if request.options.transpose or matrix.shape[0] != n_labels == matrix.shape[1]:
        matrix = matrix.T
    names = vectors.get(_pick(vectors, _NAMES) or "")
    named = names is not None and len(names) == matrix.shape[1]
    table = table_of_matrix(source, matrix, list(names) if named else None)  # type: ignore[arg-type]
    table.notes = notes
    if label is None:
        rivals = [name for name in arrays if name != chosen and table.n_rows in arrays[name].shape]
        if rivals and not (wanted or request.options.labels):  # or a feature would be the target
            raise InputError(
                f"{source} holds {listed(rivals)} beside {chosen}; the labels must be one vector, "
                "with a class for each row: call it y, or name it with --target"
            )
        return table
    if n_labels != table.n_rows:
        raise InputError(
            f"{source}: {chosen} has {table.n_rows:,} rows, but {label} has {n_labels:,} labels"
        )
    return table.with_column(label, Cells.of(map(spell_value, vectors[label])), "target")


def _pick(arrays: dict[str, Any], usual: tuple[str, ...]) -> str | None:
    spellings = {name.lower(): name for name in arrays}
    return next((spellings[name] for name in usual if name in spellings), None)
