"""What every algorithm must do, whoever wrote it."""

from pathlib import Path

import numpy as np
import pytest

from swarm_ray.config.algorithms import ALGORITHMS
from swarm_ray.core.cost import Cost
from swarm_ray.search import SubsetSpace
from tests.search.drive import Planted, drive, start, step

PLUGINS = Path(__file__).with_name("plugins.py")
EVERY = [*ALGORITHMS, f"{PLUGINS}:Climber", f"{PLUGINS}:climb"]
POPULATIONS = [name for name in EVERY if name != "guided"]
SHORT = {"population": {"size": 10, "iterations": 15}}


def each(algorithms):
    return pytest.mark.parametrize("algorithm", algorithms, ids=lambda name: name.split(":")[-1])


@each(EVERY)
def test_asks_for_whole_masks_in_rising_generations_and_ends(algorithm):
    problem = Planted(40, 5)
    trace = drive(problem, problem.space(), algorithm=algorithm, **SHORT)
    assert trace.asked.dtype == bool and trace.asked.shape[1] == 40
    assert trace.generations == sorted(trace.generations)
    assert len(trace.search.ask()) == 0
    assert trace.search.planned_evaluations > 0


@each(EVERY)
def test_beats_as_many_random_masks(algorithm):
    problem = Planted(100, 30)
    trace = drive(problem, problem.space(), algorithm=algorithm)
    by_chance = problem(np.random.default_rng(0).random(trace.asked.shape) < 0.5).max()
    assert trace.chosen.score > by_chance


@each(EVERY)
def test_one_seed_gives_one_search(algorithm):
    problem = Planted(40, 5)
    first, again, other = (
        drive(problem, problem.space(), algorithm=algorithm, seed=seed, **SHORT).asked
        for seed in (0, 0, 1)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@each(EVERY)
def test_the_answer_has_the_score_of_its_own_mask(algorithm):
    problem = Planted(40, 5)
    trace = drive(problem, problem.space(), algorithm=algorithm, **SHORT)
    assert trace.chosen.score == pytest.approx(problem([trace.chosen.candidate])[0])
    assert trace.chosen.size == trace.chosen.candidate.sum()


@each(EVERY)
def test_a_batch_is_not_changed_after_it_was_handed_over(algorithm):
    problem, copies = Planted(40, 5), []

    def score(masks):
        copies.append(masks.copy())
        return problem(masks)

    trace = drive(score, problem.space(), algorithm=algorithm, **SHORT)
    assert np.array_equal(trace.asked, np.concatenate(copies))


@each(EVERY)
def test_the_whole_budget_goes_to_varied_subsets_within_the_limit(algorithm):
    problem = Planted(3000, 10)
    trace = drive(problem, problem.space(max_features=10), algorithm=algorithm, **SHORT)
    sizes = trace.asked.sum(axis=1)
    assert sizes.min() >= 1 and sizes.max() <= 10
    assert len({mask.tobytes() for mask in trace.asked}) > len(sizes) / 20


@each(EVERY)
@pytest.mark.parametrize("seed", range(12))
def test_limits_hold_on_any_small_space(algorithm, seed):
    rng = np.random.default_rng(seed)
    n_features = int(rng.integers(1, 7))
    keep = rng.permutation(n_features)[: rng.integers(n_features + 1) * (seed % 2)]
    limit = int(rng.integers(max(len(keep), 1), n_features + 2))
    problem = Planted(n_features, 1, seed)
    space = problem.space(max_features=limit, keep=keep)
    trace = drive(problem, space, algorithm=algorithm, ranked_start=seed % 3 == 0, **SHORT)
    sizes = trace.asked.sum(axis=1)
    assert sizes.min() >= 1 and sizes.max() <= limit
    assert trace.asked[:, keep].all()


@each(EVERY)
def test_masks_stay_non_empty_when_empty_would_be_best(algorithm):
    space = Planted(3, 1).space()
    trace = drive(lambda masks: 1 - masks.mean(axis=1), space, algorithm=algorithm, **SHORT)
    assert trace.asked.any(axis=1).all()
    assert trace.chosen.size == 1


@each(EVERY)
def test_the_prefilter_hides_all_but_the_best_ranked_and_the_kept(algorithm):
    problem = Planted(200, 6)
    worst = problem.ranking[-1]
    trace = drive(problem, problem.space(prefilter=12, keep=[worst]), algorithm=algorithm, **SHORT)
    assert set(np.flatnonzero(trace.asked.any(axis=0))) == {*problem.ranking[:12], worst}


@each(EVERY)
def test_candidates_without_a_score_are_never_chosen(algorithm):
    problem = Planted(20, 4)
    cursed = problem.ranking[3]

    def score(masks):
        return np.where(masks[:, cursed], np.nan, problem(masks))

    assert not drive(score, problem.space(), algorithm=algorithm, **SHORT).chosen.candidate[cursed]


@each(POPULATIONS)
def test_a_larger_budget_is_used_and_extends_the_same_search(algorithm):
    problem = Planted(20, 4)
    short, long = (
        drive(problem, problem.space(), algorithm=algorithm, population={"size": 5}, **budget).asked
        for budget in ({}, {"evaluations": 900})
    )
    assert len(short) < 900 <= len(long)
    assert np.array_equal(long[: len(short)], short)


@each(POPULATIONS)
def test_every_algorithm_starts_from_the_same_population(algorithm):
    space = SubsetSpace(50, Cost(30))
    search = start(space, algorithm=algorithm, seed=3)
    assert np.array_equal(step(search, 0.5), start(space, algorithm="ga", seed=3).ask())
    search.close()


@each(POPULATIONS)
def test_a_ranked_start_begins_with_the_ranking_and_ends_higher(algorithm):
    problem = Planted(2000, 10)
    plain, ranked = (
        drive(problem, problem.space(), algorithm=algorithm, ranked_start=choice, **SHORT)
        for choice in (False, True)
    )
    for mask in ranked.batches[0]:
        assert mask[problem.ranking[: mask.sum()]].all()
    assert ranked.chosen.size < plain.chosen.size


@each(POPULATIONS)
def test_a_heavy_size_weight_buys_a_smaller_subset(algorithm):
    problem = Planted(8, 6)
    light, heavy = (
        drive(problem, problem.space(), algorithm=algorithm, population={"size_weight": weight})
        for weight in (0, 0.9)
    )
    assert (light.chosen.size, heavy.chosen.size) == (6, 1)


@each(EVERY)
@pytest.mark.parametrize("seed", range(3))
def test_no_subset_costs_more_than_the_budget(algorithm, seed):
    problem, prices = Planted(40, 10), np.random.default_rng(seed).lognormal(size=40)
    budget = prices[3] + 6
    space = problem.space(budget, prices, keep=[3])
    trace = drive(problem, space, algorithm=algorithm, seed=seed, ranked_start=True, **SHORT)
    assert trace.asked[:, 3].all()
    assert budget / 2 < (trace.asked @ prices).max() <= budget + 1e-9


@each(EVERY)
@pytest.mark.parametrize("seed", range(4))
def test_panels_a_budget_and_both_size_limits_hold_together(algorithm, seed):
    rng, problem = np.random.default_rng(seed), Planted(20, 6, seed)
    prices, fees, panels = rng.lognormal(size=20), rng.lognormal(size=5), np.arange(20) // 4
    prices[:4] = 0  # so this panel is kept or dropped whole
    budget = prices[9] + fees[2] + 5
    items, bundles = np.column_stack([range(20), 20 + panels]), np.maximum(np.arange(20), 3)
    cost = Cost(budget, np.append(prices, fees), items, bundles, max_features=6)
    space = SubsetSpace(20, cost, [9], {"filter": problem.ranking}, min_features=3)
    asked = drive(problem, space, algorithm=algorithm, ranked_start=seed > 1, **SHORT).asked
    assert (asked @ prices + asked.reshape(-1, 5, 4).any(axis=2) @ fees).max() <= budget + 1e-9
    assert set(asked.sum(axis=1)) <= {3, 4, 5, 6} and asked[:, 9].all()
    assert set(asked[:, :4].sum(axis=1)) <= {0, 4}
