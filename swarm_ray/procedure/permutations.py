"""Whether a held-out score could be chance: the whole job again, on shuffled targets."""

from contextlib import suppress

import numpy as np

from swarm_ray.config import Settings
from swarm_ray.engine import Engine, OutOfTime
from swarm_ray.errors import InputError
from swarm_ray.procedure.assessment import Evidence, TestedFold
from swarm_ray.procedure.fitting import select_and_fit
from swarm_ray.procedure.folds import Fold, OuterFolds
from swarm_ray.procedure.predictions import SELECTED
from swarm_ray.procedure.result import Permutations, Result
from swarm_ray.progress.listener import Listener, Stages
from swarm_ray.resampling.permutation import donor_rows

MOST_DRAWS = 50


def with_p_value(
    result: Result, folds: OuterFolds, settings: Settings, engine: Engine, stages: Stages
) -> Result:
    """With `p_value` and `permutations` in its held-out summary.

    The statistic is the score on one round of outer folds, for the true target as for the others.
    """
    held_out, evidence = result.summary["held_out"], result.evidence
    assert held_out and evidence
    metric, numbers = held_out["metric"], range(settings.permutations)
    first_round = Evidence(evidence.method, evidence.folds[: folds.plan.outer_folds])
    observed = first_round.score(metric, SELECTED)
    job = f"{folds.final.problem.name}/{folds.plan.assessment}/{settings.evaluations}"
    keys, scores = [f"permutation/{job}/{number}" for number in numbers], {}
    with stages("Shuffling the target"):
        try:
            shared = folds, settings, metric
            for number, record in stages.imap(engine, _shuffled_score, numbers, shared, keys):
                scores[number] = float(record["score"])
        except OutOfTime:
            stages.note([f"The time limit allowed {len(scores):,} of the permutations."])
    chance = np.array([scores[number] for number in sorted(scores)])
    as_good = np.count_nonzero(~(chance < observed - 1e-12))  # one that has no score counts too
    p_value, known = (1 + int(as_good)) / (1 + len(chance)), chance[np.isfinite(chance)].tolist()
    described = Permutations(count=len(chance), observed=observed, scores=known)
    return result.updated(held_out=held_out | {"p_value": p_value, "permutations": described})


def _shuffled_score(shared: tuple[OuterFolds, Settings, str], number: int) -> dict[str, np.ndarray]:
    folds, settings, metric = shared
    rng = np.random.default_rng([settings.seed, 2, number])
    folds, held = _shuffled(folds, rng)
    here = {"backend": "inline", "workers": None, "address": None, "time_limit": None}
    settings = settings.model_copy(update=here)
    tested = [_select_and_test(fold, folds, settings) for fold in held]
    return {"score": np.array(Evidence("", tested).score(metric, SELECTED))}


def _shuffled(folds: OuterFolds, rng: np.random.Generator) -> tuple[OuterFolds, list[Fold]]:
    """The job on a shuffled target, and its folds that hold rows out.

    A shuffle may put a whole class in one period. It is then drawn again: the true target can be
    split, so it is compared with shuffles that can.
    """
    for _ in range(MOST_DRAWS):
        with suppress(InputError):
            shuffled = folds.with_targets_of(donor_rows(folds.resampling, rng))
            return shuffled, [shuffled.final] if shuffled.final.held_out else [*shuffled.outer()]
    raise InputError("hardly any shuffle of the target leaves two classes to learn from")


def _select_and_test(fold: Fold, folds: OuterFolds, settings: Settings) -> TestedFold:
    with Engine(settings) as engine:
        ((_, model),) = select_and_fit(folds, [fold], settings, engine, Stages(Listener()))
    return model.tested_on(fold)
