"""A cell's subsets, scored on the rows that its searches never saw."""

from functools import cache
from typing import Any

import numpy as np

from swarm_ray.assess.classes import class_scores
from swarm_ray.config import Settings
from swarm_ray.learners import fit_classifier
from swarm_ray.search import Point
from swarm_ray.workflow.parts import Part


def score_held_out(
    parts: list[Part],
    chosen: list[Point],
    earlier: dict[int, list[Point]],
    classes: list[str],
    settings: Settings,
    classifier: str,
) -> dict[str, Any]:
    """Scores of the `chosen` subsets, one for each part, over all parts' held-out rows together.

    `earlier` holds the best subsets after so many evaluations, for the F1 curves.
    """
    settings = settings.model_copy(update={"classifier": classifier})
    held_out = [(part, part.held_out) for part in parts if part.held_out]
    tests = [part.encoder.transform(rows.dataset) for part, rows in held_out]
    truth = np.concatenate([rows.y for _, rows in held_out])

    @cache
    def predict(at: int, subset: Point) -> np.ndarray:
        part, mask = parts[at], subset.candidate
        fitted = fit_classifier(part.matrix.select(mask), part.y, settings, settings.seed)
        return fitted.predict(tests[at].select(mask).values)

    def score(subsets: list[Point]) -> dict[str, Any]:
        predicted = [predict(at, subset) for at, subset in enumerate(subsets)]
        return class_scores(truth, np.concatenate(predicted), classes)

    trail = [score(subsets) for subsets in earlier.values()]
    curve = {key: [each[key] for each in trail] for key in ("micro_f1", "macro_f1")}
    return score(chosen) | {"curve": {"spent": list(earlier), **curve}}
