"""The list of all relevant features, which depends on neither the learner nor the search."""

from dataclasses import replace
from functools import partial

from swarm_ray.config import Settings
from swarm_ray.core import plan
from swarm_ray.data import Dataset
from swarm_ray.engine import Engine, OutOfTime
from swarm_ray.features import fit_encoder
from swarm_ray.features.blocks.cross_fitting import CrossFitting
from swarm_ray.features.supervised import Blocks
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
        resampling, target = folds.resampling.take(rows), train.target.take(rows).weighted(weights)
        dataset = train.dataset.take(rows)
        # Encoded again, as the learner's matrix may have filled in telling missing values.
        encoder, matrix = fit_encoder(dataset, settings, keep_missing=True)
        problem = Problem(matrix, target, splits=[], seed=settings.seed, resampling=resampling)
        problems = [problem, *_with_blocks(problem, dataset, settings)]
        map_tasks = partial(stages.map, engine, threads=True)
        try:
            features, q_values = find_relevant(problems, settings.false_discovery_rate, map_tasks)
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


def _with_blocks(problem: Problem, dataset: Dataset, settings: Settings) -> list[Problem]:
    """About half of the rows, with blocks that have learned from the others; none without blocks.

    Out-of-fold values rest on other rows' targets, so a permutation test of them would be wrong.
    """
    assert problem.resampling
    plain, _ = fit_encoder(dataset, settings, keep_missing=True, awaits_blocks=True)
    learned, tested = problem.resampling.cross_fitting(2, problem.seed)[-1]
    if min(len(learned), len(tested)) < plan.FEWEST_OF_A_CLASS:
        return []
    target = CrossFitting(
        problem.target.take(learned), problem.resampling.take(learned), problem.seed
    )
    blocks = Blocks.fit(plain, dataset, learned, target, keep_missing=True)
    if not blocks.fitted:
        return []
    matrix = blocks.encoder(plain).transform(dataset.take(tested))
    return [replace(problem.take(tested), matrix=matrix)]
