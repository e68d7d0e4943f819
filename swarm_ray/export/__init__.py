"""The delivered model as an ONNX or a SQL file."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np

from swarm_ray.errors import InputError, listed
from swarm_ray.features import Encoder
from swarm_ray.features.blocks.block import Block
from swarm_ray.features.blocks.level_means import LevelMeans
from swarm_ray.files.atomic import write_atomically
from swarm_ray.learners.fitted import FittedLearner
from swarm_ray.procedure.predictor import Predictor

COARSE = 0.01  # a step of float32 that is this share of a model's resolution changes predictions
KEEPS_ROWS = (
    "This model holds training rows, which anyone who has the file can read. "
    "A new run with --model auto gives one that holds none."
)


def write_model(predictor: Predictor, path: Path) -> list[str]:
    """Write the file, and return notes for its user."""
    if path.suffix.lower() not in (".onnx", ".sql"):
        raise InputError(f"{path}: the name says the format, so it must end in .onnx or .sql")
    fitted = predictor.model and predictor.model.fitted
    if not isinstance(fitted, FittedLearner):
        raise InputError(
            "this run used an estimator object, which is not saved and cannot be exported; "
            "select with a learner's name, or convert the estimator with its own library's tools"
        )
    if path.suffix.lower() == ".onnx":
        return _write_onnx(predictor, fitted, path)
    from swarm_ray.export.sql import build_query

    write_atomically(path, build_query(predictor, fitted).encode())
    return []


def _write_onnx(predictor: Predictor, fitted: FittedLearner, path: Path) -> list[str]:
    if find_spec("onnx") is None:
        raise InputError('export needs the onnx extra: pip install ".[onnx]"')
    from swarm_ray.export.onnx_file import build_model

    write_atomically(path, build_model(predictor, fitted).SerializeToString())
    merged = _with_merged_codes(predictor.encoder)
    notes = {
        "Name such a column with --categorical": merged,
        "Subtract a constant from such a column": [
            name for name in _blurred(predictor.encoder, fitted) if name not in merged
        ],
    }
    return [
        f"The inputs are float32, whose seven digits blur the values of {listed(names)}, "
        f"so predictions may differ. {advice}, and run again."
        for advice, names in notes.items()
        if names
    ] + [KEEPS_ROWS] * fitted.model.keeps_rows


def _with_merged_codes(encoder: Encoder) -> list[str]:
    """The columns of codes, such as 40000001 and 40000002, of which two are one float32."""
    names = []
    for part in encoder.parts:
        if isinstance(part, Block) and part.plain and (means := part.component(LevelMeans)):
            codes = np.array([float(level) for level in means.levels if level], np.float32)
            if len(np.unique(codes)) < len(codes):
                names.append(part.column)
    return names


def _blurred(encoder: Encoder, fitted: FittedLearner) -> list[str]:
    """The graph's inputs are float32, and the model was fitted in float64."""
    sources = [
        name
        for part in encoder.parts
        for name in part.names
        for name in ([name] if part.numbers else [""]) + [""] * (part.width - 1)
    ]
    blurred = dict.fromkeys(
        sources[column]
        for column, center, width in fitted.resolutions()
        if sources[column] and np.spacing(np.float32(abs(center))) > COARSE * width > 0
    )
    return list(blurred)
