"""The whole graph: encoder, learner and decision rule, with what its user needs to know."""

import json

import numpy as np
from onnx import ModelProto, ValueInfoProto, helper

from swarm_ray import __version__
from swarm_ray.core.onnx_graph import DOUBLE, INT64, IR_VERSION, ROWS, STRING, Graph, Tensor
from swarm_ray.kernels.loss_terms import LARGEST_OUTPUT
from swarm_ray.learners.decision import Decision
from swarm_ray.learners.fitted import FittedLearner
from swarm_ray.learners.model import OnnxAnswer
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
    assert predictor.model
    encoder, classes = predictor.encoder, predictor.classes
    exposure = predictor.schema.column_with("exposure")
    graph = Graph(reserved={*encoder.names, exposure or ""})
    matrix = graph.join([part.to_onnx(graph, predictor.schema) for part in encoder.parts])
    answer = fitted.to_onnx(matrix, encoder.sparse)
    if classes:
        labels = graph.constant(classes).take(_decide(answer, predictor.model.decision), axis=0)
        kind = "probabilities" if fitted.has_probabilities else "margins"
        outputs = [
            graph.output("prediction", labels, STRING, [ROWS]),
            graph.output(kind, answer.scores, DOUBLE, [ROWS, len(classes)]),
        ]
    else:
        outputs = _numbers(graph, answer.scores, predictor.model.decision, exposure)
    model = helper.make_model(
        graph.finish(fitted.name, outputs),
        opset_imports=graph.opsets(),
        ir_version=IR_VERSION,
        producer_name="swarm-ray",
        producer_version=__version__,
    )
    helper.set_model_props(model, _metadata(predictor))
    return model


def _numbers(
    graph: Graph, scores: Tensor, decision: Decision, exposure: str | None
) -> list[ValueInfoProto]:
    scores = scores * graph.number_input(exposure).cast() if exposure else scores
    named = {"prediction": scores.take(0, axis=1)}
    if decision.horizon is not None:
        risks = named["prediction"].op("Min", LARGEST_OUTPUT).op("Exp")
        named["survival"] = (risks * -decision.hazard_by_horizon).op("Exp")
    return [graph.output(name, values, DOUBLE, [ROWS]) for name, values in named.items()]


def _decide(answer: OnnxAnswer, decision: Decision) -> Tensor:
    """Class codes, as `Decision.apply` gives them."""
    if decision.threshold is not None:
        is_below = answer.scores.take(decision.positive, axis=1).op("Less", decision.threshold)
        return (is_below.op("Not") if decision.positive else is_below).cast(INT64)
    if decision.factors is not None:
        return (answer.scores * np.array(decision.factors, float)).argmax()
    return (answer.votes or answer.scores).argmax()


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
