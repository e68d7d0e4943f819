"""The list of all relevant features, which depends on neither the learner nor the search."""

from functools import partial

from swarm_ray.config import Settings
from swarm_ray.core import plan
from swarm_ray.engine import Engine, OutOfTime
from swarm_ray.features import fit_encoder
from swarm_ray.learners.problem import Problem
from swarm_ray.procedure.folds import OuterFolds
from swarm_ray.procedure.result import Result
from swarm_ray.progress.listener import Stages
from swarm_ray.resampling.samples import training_sample

COPIES = 4  # of the matrix, that its shapes and their making take


def with_relevant(
    result: Result, folds: OuterFolds, settings: Settings, engine: Engine, stages: Stages
) -> Result:
    from swarm_ray.relevance import find_relevant  # scipy.stats is slow to import

    train, whole = folds.inputs.train, folds.final.problem
    room = whole.n_rows * whole.memory_budget // (COPIES * whole.matrix.n_bytes)
    count = min(max(room, plan.LEAST_RELEVANCE_ROWS), plan.MOST_RELEVANCE_ROWS)
    rows, weights = training_sample(
        folds.resampling, train.target.sampling_classes, train.target.weights, count, settings.seed
    )
    with stages("Testing each feature"):
        # Encoded again, as the learner's matrix may have filled in telling missing values.
        encoder, matrix = fit_encoder(train.dataset.take(rows), settings, keep_missing=True)
        problem = Problem(
            matrix,
            train.target.take(rows).weighted(weights),
            splits=[],
            seed=settings.seed,
            resampling=folds.resampling.take(rows),
        )
        map_tasks = partial(stages.map, engine, threads=True)
        try:
            features, q_values = find_relevant(problem, settings.false_discovery_rate, map_tasks)
        except OutOfTime:
            stages.note(["The time limit left no time for --relevant."])
            return result
    if len(rows) < len(train.target):
        stages.note([f"Relevance was tested on a sample of {len(rows):,} rows."])
    relevant = [
        {"feature": encoder.names[feature], "q_value": q_value}
        for feature, q_value in zip(features.tolist(), q_values.tolist(), strict=True)
    ]
    return result.updated(relevant=relevant)
