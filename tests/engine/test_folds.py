"""Evaluations split by folds, where workers outnumber masks."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier

from benchmarks.problems import build_objective
from benchmarks.scaling_folds import simulate
from swarm_ray.engine.scheduler import Scheduler, Workloads
from swarm_ray.engine.tasks import Failure, Packed, Scorer, run_chunk
from tests.clusters import wait_until
from tests.engine.test_scheduler import SimulatedPool, drain
from tests.engine.toys import Weights, essence, toy_job

X, Y = load_wine(return_X_y=True)
SPLITS = list(StratifiedKFold(4).split(X, Y))
TREE = DecisionTreeClassifier(random_state=0)


class Separable(Weights):
    @property
    def separate_folds(self):
        return self.weights.shape[1]

    def on_folds(self, folds):
        return replace(self, weights=self.weights[:, folds])


class ScoringPool(SimulatedPool):
    """Tasks end in random order, and some are lost."""

    def wait(self, seconds):
        ticket = self.rng.choice(list(self.out))
        chunks = self.out.pop(ticket)
        if self.rng.random() < self.mishaps:
            return [(ticket, Failure("lost", attempts=100))]
        replies = [run_chunk(*chunk, {}) for chunk in chunks]
        return [(ticket, [each if isinstance(each, Failure) else (each[0], 1) for each in replies])]


def scheduled(objective, masks, pool):
    scheduler = Scheduler(pool)
    scheduler.add(Workloads(lambda target: target).of(Scorer(objective)), Packed.of(masks))
    return [values for _, values in sorted(drain(scheduler), key=lambda done: done[0].start)]


@pytest.mark.parametrize("seed", range(20))
def test_every_fold_comes_back_at_its_place(seed):
    rng, objective = np.random.default_rng(seed), Separable.of()
    masks = rng.random((rng.integers(1, 40), 40)) < 0.5
    pool = ScoringPool(int(rng.integers(1, 30)), seed, mishaps=0.2)
    values = np.concatenate(scheduled(objective, masks, pool))
    assert np.array_equal(values, objective.evaluate(masks).values)


@pytest.mark.parametrize(("workers", "tasks"), [(1, 3), (12, 12)])
def test_an_estimator_scores_as_in_scikit_learn_whether_split_or_not(workers, tasks):
    masks, pool = np.arange(13) < np.array([[3], [13], [0]]), ScoringPool(workers)
    values = np.concatenate(scheduled(build_objective(X, Y, SPLITS, TREE, "accuracy"), masks, pool))
    assert len(pool.history) == tasks
    for mask, (scores, _) in zip(masks[:2], values, strict=False):
        assert scores == pytest.approx(cross_val_score(TREE, X[:, mask], Y, cv=SPLITS))
    assert np.isnan(values[2]).all()


def test_a_failing_fold_fails_its_mask():
    class Broken(Separable):
        def on_folds(self, folds):
            assert 1 not in folds, "fold 1"
            return super().on_folds(folds)

    (failure,) = scheduled(Broken.of(), np.ones((1, 40), bool), ScoringPool(8))
    assert "fold 1" in failure.reason


def test_one_search_keeps_more_cpus_busy_than_it_has_masks(make_engine):
    job = toy_job(objective=Separable.of(), population=20, generations=3)
    whole = simulate(replace(job, objective=Weights.of()), 60, lambda _: 30)
    split = simulate(job, 60, lambda _: 30)
    assert split.busy > 2 * whole.busy
    assert essence(split.outcome) == essence(make_engine().run([job])[0])


@pytest.mark.ray
def test_ray_workers_share_the_folds_of_one_mask(make_engine, tmp_path):
    class Meeting(Separable):
        def evaluate(self, candidates):
            Path(tmp_path, str(os.getpid())).touch()
            wait_until(lambda: len(list(tmp_path.iterdir())) == 2, "a second worker", seconds=60)
            return super().evaluate(candidates)

    engine, mask = make_engine("ray"), np.arange(40)[None] % 3 == 0
    scores = engine.evaluate(Meeting.of(), mask)
    assert np.array_equal(scores.values, Weights.of().evaluate(mask).values)


@pytest.mark.ray
def test_a_search_with_an_estimator_gives_the_inline_result_on_ray(make_engine):
    objective = build_objective(X, Y, SPLITS, TREE, "accuracy")
    job = toy_job(objective=objective, length=13, population=2, generations=4)
    assert essence(make_engine("ray").run([job])[0]) == essence(make_engine().run([job])[0])
