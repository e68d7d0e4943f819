"""The held-out score period by period, for rows that have a time."""

from typing import Any

import numpy as np

from swarm_ray.data import Dataset
from swarm_ray.errors import InputError
from swarm_ray.procedure.assessment import Evidence, known
from swarm_ray.procedure.predictions import ALL_FEATURES, SELECTED
from swarm_ray.resampling.ordered import blocks

MOST_PERIODS = 10
ROWS_IN_PERIOD = 100  # a score of fewer is mostly noise


def describe_periods(evidence: Evidence, metric: str, tested: Dataset) -> list[dict[str, Any]]:
    """Periods of about as many held-out rows each. `tested` is the file that those rows are in."""
    if tested.times is None:
        return []
    times = tested.times[evidence.rows]
    period = blocks(times, int(np.clip(len(times) // ROWS_IN_PERIOD, 3, MOST_PERIODS)))

    def score(name: str, rows: np.ndarray) -> float | None:
        try:
            return known(evidence.score(metric, name, rows))
        except InputError:  # some scorers refuse rows that lack a class
            return None

    baselines = ALL_FEATURES, evidence.task.dummy_baseline
    return [
        {
            "start": tested.schema.spell_time(times[rows].min()),
            "end": tested.schema.spell_time(times[rows].max()),
            "rows": int(rows.sum()),
            "value": score(SELECTED, rows),
            "baselines": {name: score(name, rows) for name in baselines},
        }
        for rows in (period == number for number in range(period.max() + 1))
    ]
