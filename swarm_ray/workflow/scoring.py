"""From the parts' selections to their held-out scores."""

from typing import Any

import numpy as np

from swarm_ray.assess import design
from swarm_ray.assess.curve import Selection
from swarm_ray.assess.held_out import Evidence, summarise
from swarm_ray.assess.trials import Trial, run_trials
from swarm_ray.config import Settings
from swarm_ray.engine import Engine
from swarm_ray.workflow.inputs import Inputs
from swarm_ray.workflow.parts import Part


def score_held_out(
    inputs: Inputs,
    parts: list[Part],
    selections: list[Selection],
    rankings: list[np.ndarray],
    settings: Settings,
    engine: Engine,
) -> list[dict[str, Any]]:
    """The scores on the test file, then those on the outer splits, of whichever there are."""
    n_rows = len(inputs.train.y)
    sizes = [len(subset.features) for subset in selections[0].curve]
    tested = [each for each in zip(parts, selections, rankings, strict=True) if each[0].held_out]
    trials = [_trial(*each, sizes) for each in tested]
    predictions = run_trials(trials, settings, engine)
    held_out = [part.held_out for part, _, _ in tested if part.held_out]
    first_outer = int(inputs.test is not None)
    methods = {
        "test-file": slice(first_outer),
        design.resampling_method(settings, n_rows): slice(first_outer, None),
    }
    summaries = []
    for method, span in methods.items():
        if method and held_out[span]:
            truths = [rows.y for rows in held_out[span]]
            evidence = Evidence(
                method,
                inputs.classes + (inputs.unseen_classes if method == "test-file" else []),
                truths,
                [rows.units for rows in held_out[span]],
                predictions[span],
                n_rows if method == "nested" else len(truths[0]),
            )
            summaries.append(summarise(evidence, design.is_skewed(inputs.train.y), inputs.positive))
    return summaries


def _trial(part: Part, selection: Selection, ranking: np.ndarray, sizes: list[int]) -> Trial:
    assert part.held_out is not None
    chosen = selection.chosen.features
    subsets = {"selected": chosen, "filter": np.sort(ranking[: len(chosen)])}
    for size in sizes:
        if subset := selection.at_most(size):
            subsets[f"size {size}"] = subset.features
    return Trial(part.matrix, part.y, part.encoder.transform(part.held_out.dataset), subsets)
