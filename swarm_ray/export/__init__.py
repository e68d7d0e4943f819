"""The delivered model as an ONNX file, built from the arrays that a run saves."""

from importlib.util import find_spec
from pathlib import Path

from swarm_ray.errors import InputError
from swarm_ray.predictor import Predictor
from swarm_ray.store.atomic import write_atomically


def write_onnx(predictor: Predictor, path: Path) -> list[str]:
    """Write the file, and return notes for its user."""
    if path.suffix.lower() != ".onnx":
        raise InputError(f"{path}: the model is written as ONNX, so its name must end in .onnx")
    state = predictor.decider.fitted.state() if predictor.decider else None
    if state is None:
        raise InputError(
            "this run used an estimator object, which is not saved and cannot be exported; "
            "select with a learner's name, or convert the estimator with its own library's tools"
        )
    if find_spec("onnx") is None:
        raise InputError('export needs the onnx extra: pip install ".[onnx]"')
    from swarm_ray.export.model import build_model
    from swarm_ray.export.precision import precision_notes

    write_atomically(path, build_model(predictor, state).SerializeToString())
    return precision_notes(predictor.encoder, state)
