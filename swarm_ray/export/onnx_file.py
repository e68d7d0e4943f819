"""The ONNX file: the model's graph, with what its user needs to know."""

import json

from onnx import ModelProto, helper

from swarm_ray import __version__
from swarm_ray.core.onnx_graph import DOUBLE, STRING
from swarm_ray.export.description import describe
from swarm_ray.export.onnx_nodes import IR_VERSION, ROWS, OnnxGraph
from swarm_ray.learners.fitted import FittedLearner
from swarm_ray.procedure.predictor import Predictor

_MEANINGS = {
    "number": "a number; NaN if missing",
    "duration": "a duration in seconds; NaN if missing",
    "date": "days since 1970-01-01 00:00 UTC, the time of day as a fraction; NaN if missing",
    "category": "a category; empty if missing",
    "text": "a text; empty if missing",
}
_EXTRACTED = "a feature of a text or a picture, as `swarm-ray transform` gives it"


def build_model(predictor: Predictor, fitted: FittedLearner) -> ModelProto:
    classes, exposure = predictor.classes, predictor.schema.column_with("exposure")
    graph = OnnxGraph(reserved={*predictor.encoder.names, exposure or ""})
    predicted, scores = describe(graph, predictor, fitted)
    outputs = [graph.output("prediction", predicted, STRING if classes else DOUBLE, [ROWS])]
    if scores and classes:
        kind = "probabilities" if fitted.has_probabilities else "margins"
        outputs.append(graph.output(kind, scores, DOUBLE, [ROWS, len(classes)]))
    elif scores:
        outputs.append(graph.output("survival", scores, DOUBLE, [ROWS]))
    model = helper.make_model(
        graph.finish(fitted.name, outputs),
        opset_imports=graph.opsets(),
        ir_version=IR_VERSION,
        producer_name="swarm-ray",
        producer_version=__version__,
    )
    helper.set_model_props(model, _metadata(predictor))
    return model


def _metadata(predictor: Predictor) -> dict[str, str]:
    roles = predictor.schema.features | dict.fromkeys(predictor.schema.durations, "duration")
    columns = predictor.schema.whole_columns
    inputs = {
        name: _MEANINGS.get(roles[name], _EXTRACTED) if name in columns else _EXTRACTED
        for name in predictor.encoder.names
    }
    if exposure := predictor.schema.column_with("exposure"):
        inputs[exposure] = "the exposure that the prediction is for"
    described = {"inputs": inputs, "classes": predictor.classes, "horizon": predictor.task.horizon}
    described = {key: value for key, value in described.items() if value is not None}
    as_json = {key: json.dumps(value, ensure_ascii=False) for key, value in described.items()}
    return {"target": predictor.schema.target, **as_json}
