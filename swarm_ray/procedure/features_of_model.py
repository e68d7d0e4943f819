"""The delivered model's own account of its features: how much each matters, and which way."""

from dataclasses import replace

from swarm_ray.explanations.dependence import Dependence, partial_dependence
from swarm_ray.explanations.effects import importances
from swarm_ray.procedure.result import FeatureSummary, Result


def with_model_effects(result: Result) -> Result:
    """With the features in the order of their importance, each with its direction."""
    predictor = result.predictor
    assert predictor.model
    encoder, training = predictor.encoder, result.curve_rows.on(predictor.encoder.names)
    features = list(result.summary["features"])
    if (means := importances(predictor.model.fitted, training)) is not None:
        by_name = dict(zip(encoder.names, means.tolist(), strict=True))
        features = [each | {"importance": by_name[each["feature"]]} for each in features]
        features.sort(key=lambda each: -by_name[each["feature"]])
    order = [each["feature"] for each in features]
    found = partial_dependence(predictor.model, encoder, predictor.schema, training, order)
    features = [_with_direction(each, found.get(each["feature"])) for each in features]
    return replace(result.updated(features=features), dependence=list(found.values()))


def _with_direction(feature: FeatureSummary, dependence: Dependence | None) -> FeatureSummary:
    if dependence is None:
        return feature
    described = feature | {"points_to": dependence.direction}
    is_text = dependence.values.kind == "words"
    return described | {"telling_words": dependence.by_label} if is_text else described
