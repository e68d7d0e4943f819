"""The whole model as operators: encoder, learner and decision rule."""

import numpy as np

from swarm_ray.core.onnx_graph import INT64, Graph, Tensor
from swarm_ray.kernels.loss_terms import LARGEST_OUTPUT
from swarm_ray.learners.decision import Decision
from swarm_ray.learners.fitted import FittedLearner
from swarm_ray.learners.model import OnnxAnswer
from swarm_ray.procedure.predictor import Predictor


def describe(
    graph: Graph, predictor: Predictor, fitted: FittedLearner
) -> tuple[Tensor, Tensor | None]:
    """The prediction, and the classes' scores or the chance of surviving, if there are any."""
    assert predictor.model
    encoder, decision = predictor.encoder, predictor.model.decision
    matrix = graph.join([part.to_onnx(graph, predictor.schema) for part in encoder.parts])
    answer = fitted.to_onnx(matrix, encoder.sparse)
    scores = answer.scores
    if predictor.classes:
        return graph.constant(predictor.classes).take(_decide(answer, decision), axis=0), scores
    if exposure := predictor.schema.column_with("exposure"):
        scores *= graph.number_input(exposure).cast()
    predicted = scores.take(0, axis=1)
    if decision.horizon is None:
        return predicted, None
    risks = predicted.op("Min", LARGEST_OUTPUT).op("Exp")
    return predicted, (risks * -decision.hazard_by_horizon).op("Exp")


def _decide(answer: OnnxAnswer, decision: Decision) -> Tensor:
    """Class codes, as `Decision.apply` gives them."""
    if decision.threshold is not None:
        is_below = answer.scores.take(decision.positive, axis=1).op("Less", decision.threshold)
        return (is_below.op("Not") if decision.positive else is_below).cast(INT64)
    if decision.factors is not None:
        return (answer.scores * np.array(decision.factors, float)).argmax()
    return (answer.votes or answer.scores).argmax()
