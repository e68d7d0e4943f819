"""From the parts' selections to their held-out scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray.assess import design
from swarm_ray.assess.contests import Contest, Predicted, run_contests
from swarm_ray.assess.curve import Selection
from swarm_ray.assess.held_out import Evidence, summarise
from swarm_ray.config import Settings
from swarm_ray.engine import Engine
from swarm_ray.workflow.inputs import Inputs
from swarm_ray.workflow.parts import Part


@dataclass(frozen=True)
class Examined:
    part: Part
    selection: Selection
    ranking: np.ndarray  # the filter's


@dataclass(frozen=True)
class Tested:
    """All that is kept of a part with held-out rows."""

    selected: list[str]
    truth: np.ndarray
    units: np.ndarray
    predictions: dict[str, Predicted]


def predict_held_out(
    examined: list[Examined], final: Selection, settings: Settings, engine: Engine
) -> list[Tested]:
    """For those of the parts that have held-out rows."""
    sizes = [len(subset.features) for subset in final.curve]
    cases = [(each, each.part.held_out) for each in examined if each.part.held_out]
    contests = [_contest(each, sizes) for each, _ in cases]
    return [
        Tested(each.part.names(each.selection.chosen.features), rows.y, rows.units, predictions)
        for (each, rows), predictions in zip(
            cases, run_contests(contests, settings, engine), strict=True
        )
    ]


def outer_only(inputs: Inputs, tested: list[Tested]) -> list[Tested]:
    return tested[1:] if inputs.test else tested


def score_held_out(
    inputs: Inputs, tested: list[Tested], settings: Settings
) -> list[dict[str, Any]]:
    """The scores on the test file, then those on the outer splits, of whichever there are."""
    n_rows = len(inputs.train.y)
    methods = {
        "test-file": tested[:1] if inputs.test else [],
        design.resampling_method(settings, n_rows): outer_only(inputs, tested),
    }
    skewed, summaries = design.is_skewed(inputs.train.y), []
    for method, own in methods.items():
        if method and own:
            evidence = Evidence(
                method,
                inputs.classes + (inputs.unseen_classes if method == "test-file" else []),
                [each.truth for each in own],
                [each.units for each in own],
                [each.predictions for each in own],
                n_rows if method == "nested" else len(own[0].truth),
            )
            summaries.append(summarise(evidence, skewed, inputs.positive, settings.scoring))
    return summaries


def _contest(examined: Examined, sizes: list[int]) -> Contest:
    part, selection = examined.part, examined.selection
    assert part.held_out is not None
    chosen = selection.chosen.features
    subsets = {"selected": chosen, "filter": np.sort(examined.ranking[: len(chosen)])}
    for size in sizes:
        if subset := selection.at_most(size):
            subsets[f"size {size}"] = subset.features
    test = part.encoder.transform(part.held_out.dataset)
    return Contest(part.name, part.matrix, part.y, test, subsets)
