"""What a run found, as the content of result.json."""

import platform
from importlib.metadata import version
from typing import Any

import numpy as np

from swarm_ray import __version__
from swarm_ray.assess import findings, stability
from swarm_ray.assess.curve import Selection
from swarm_ray.config import Settings
from swarm_ray.engine import Outcome
from swarm_ray.selection import Plan
from swarm_ray.workflow.inputs import Inputs
from swarm_ray.workflow.parts import Part

_WITH_SUBSTITUTES = 200  # the most important features; a longer list is not read one by one
_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "ray")


def describe_data(inputs: Inputs, final: Part, source: str) -> dict[str, Any]:
    dataset = inputs.train.dataset
    summary = dataset.summary()
    return {
        "rows": summary["rows"],
        "features": final.matrix.n_features,
        "classes": summary["classes"],
        "target": summary["target"],
        "kind": dataset.schema.kind,
        "source": source,
        "class_counts": summary["class_counts"],
    }


def describe_search(
    outcome: Outcome, plan: Plan, settings: Settings, backend: str
) -> dict[str, Any]:
    return {
        "algorithm": settings.algorithm,
        "backend": backend,
        "evaluations": outcome.evaluations,
        "score": outcome.chosen.score,
        "seconds": outcome.seconds,
        "scoring": settings.scoring,
        "fold_scores": outcome.chosen.folds.tolist(),
        "cache_hits": outcome.cache_hits,
        "stop": outcome.stop,
        "seed": settings.seed,
        "classifier": {"name": settings.classifier, "path": plan.path, **plan.parameters},
    }


def describe_stability(outer: list[list[str]], n_features: int) -> dict[str, Any] | None:
    """Of the features that were selected on each outer split."""
    if len(outer) < 2:
        return None
    return {
        "index": stability.stability_index(outer, n_features),
        "sizes": [len(names) for names in outer],
        "frequencies": stability.frequencies(outer),
    }


def describe_features(
    final: Part, selection: Selection, classes: list[str], stable: dict[str, Any] | None
) -> list[dict[str, Any]]:
    """The selected features, most important first."""
    chosen, matrix = selection.chosen.features, final.matrix
    names, words = final.encoder.names, final.encoder.display_names
    close = stability.substitutes(matrix, selection.order[:_WITH_SUBSTITUTES], chosen)
    leading = findings.leading_classes(matrix.select(matrix.mask(chosen)), final.y)
    leaders = dict(zip(chosen.tolist(), leading, strict=True))
    return [
        {
            "feature": names[feature],
            "word": words[feature],
            "importance": selection.importance.get(feature),
            "stability": stable and stable["frequencies"].get(names[feature], 0.0),
            "points_to": None if (leader := leaders[feature]) is None else classes[leader],
            "substitutes": {names[other]: round(r, 3) for other, r in close.get(feature, [])},
        }
        for feature in selection.order.tolist()
    ]


def describe_curve(final: Part, selection: Selection) -> list[dict[str, Any]]:
    return [
        {"size": len(each.features), "score": each.score, "selected": final.names(each.features)}
        for each in selection.curve
    ]


def empty_share(inputs: Inputs, final: Part, chosen: np.ndarray) -> float | None:
    if inputs.train.dataset.schema.kind != "text" or not final.matrix.is_sparse:
        return None
    return findings.empty_share(final.matrix.select(final.matrix.mask(chosen)))


def versions() -> dict[str, str]:
    own = {"swarm-ray": __version__, "python": platform.python_version()}
    return own | {name: version(name) for name in _LIBRARIES}
