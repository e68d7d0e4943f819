"""The rules of the IAGM paper, one by one."""

import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from swarm_ray import minimize
from swarm_ray.functions import benchmark_function
from swarm_ray.search import Box, SubsetSpace
from swarm_ray.search.encoding import Encoding
from tests.search.drive import Planted, as_scores, drive, start, step


def box(dimensions, bound=100.0):
    return Box(np.full(dimensions, -bound), np.full(dimensions, bound))


def bowl(positions):
    return -np.square(positions).sum(axis=1)


def planted(algorithm="ia", dimensions=2, size=100, **rules):
    """An island that has been told its first scores, and has asked for its first seedlings."""
    island = start(box(dimensions), algorithm=algorithm, population={"size": size}, island=rules)
    step(island, bowl)
    island.ask()
    return island


def test_elimination_falls_exponentially_from_its_maximum():
    island = planted(min_eliminated=0.2, max_eliminated=0.8)
    assert [island.eliminate(h) for h in (0, np.log(2), np.log(6), 1e9)] == [80, 50, 30, 20]


def test_two_plants_always_survive():
    assert planted(max_eliminated=1).eliminate(0) == 98


def test_the_new_range_is_the_survivors_widened_and_h_is_the_norm_of_the_change():
    island = planted(max_shrink=0.6)
    island.island = box(3, 10)
    island.box = box(3)
    island.raise_sea_level(np.array([[0, 98, -9], [4, 100, 3], [2, 99, 0]]))
    assert island.island.low == pytest.approx([-2, 95, -9])
    assert island.island.high == pytest.approx([6, 100, 3])  # never past the box
    assert island.range_change == pytest.approx(np.linalg.norm([8, 105, 1, -4, 90, -7]))


def test_new_plants_are_drawn_evenly_on_the_island():
    island = planted(pull=0)
    island.island = Box(np.array([3.0, 0]), np.array([5.0, 1]))
    assert stats.kstest(island.replant(2000)[:, 0], stats.uniform(3, 2).cdf).pvalue > 0.001


@pytest.mark.parametrize(
    ("rules", "law"),
    [
        ({}, stats.uniform(0, 2)),
        ({"start_gaussian": True}, stats.halfnorm(0, 1)),
        ({"start_gaussian": True, "gaussian_spread": 3}, stats.halfnorm(0, 3)),
        ({"start_gaussian": True, "gaussian_move": "either-way"}, stats.norm(0, 2)),
    ],
)
def test_new_plants_move_by_a_random_share_of_their_way_to_the_best(rules, law):
    island = planted("iagm", **rules)
    island.island = Box(np.zeros(2), np.zeros(2))
    island.plants[0] = 1
    assert stats.kstest(island.replant(1000).ravel(), law.cdf).pvalue > 0.001


def test_new_plants_replace_the_worst_even_when_they_are_worse():
    island = planted(size=10, min_eliminated=0.7, max_eliminated=0.7)
    best_three = island.plants[:3].copy()
    seedlings = step(island, -1e9)
    island.ask()
    assert np.array_equal(island.plants, np.concatenate([best_three, seedlings[::-1]]))


def batch_sizes(algorithm, gains):
    """The size of each batch, when the best fitness rises by these gains."""
    rules = {"min_eliminated": 0.5, "max_eliminated": 0.5}
    island = start(box(2), algorithm=algorithm, population={"size": 10}, island=rules)
    return [len(step(island, fitness)) for fitness in itertools.accumulate(gains)]


def test_the_best_is_mutated_after_three_idle_iterations_in_a_row():
    assert batch_sizes("iagm", [0, 0, 0, 1, 1e-9, 1e-9, 1e-9, 0]) == [10, 5, 5, 5, 5, 5, 5, 1]


def test_plain_ia_never_mutates():
    assert batch_sizes("ia", [0] * 8) == [10, *[5] * 7]


def test_a_worse_mutant_is_dropped_and_sets_the_flag_until_a_better_one_takes_the_lead():
    island = start(box(2), algorithm="iagm")
    for _ in range(4):
        step(island, 0)
    assert len(step(island, -1)) == 1
    best = island.plants[0].copy()
    assert not island.moves_by_gaussian
    step(island, -1)
    assert island.moves_by_gaussian and np.array_equal(island.plants[0], best)
    (mutant,) = step(island, 1)
    island.ask()
    assert not island.moves_by_gaussian and np.array_equal(island.plants[0], mutant)


@pytest.mark.parametrize(("unit", "spread"), [("box", 2), ("island", 0.1), ("proportional", 0.03)])
def test_the_mutation_adds_a_gaussian_term(unit, spread):
    island = planted("iagm", 2000, mutation=unit, mutation_scale=0.01)
    island.island, island.plants[0] = box(2000, 5), 3
    assert stats.kstest(island.mutant(), stats.norm(3, spread).cdf).pvalue > 0.001


@pytest.mark.parametrize("name", ["schwefel-2.22", "rastrigin", "step"])
def test_iagm_is_at_least_level_with_ia_on_shifted_functions(name):
    function = benchmark_function(name, 30, shifted=True)

    def median(algorithm):
        runs = (
            minimize(function, function.bounds, algorithm, seed=seed, vectorized=True)
            for seed in range(5)
        )
        return np.median([run.fun for run in runs])

    assert median("iagm") <= median("ia")


def test_on_subsets_the_default_move_tries_more_of_them_than_one_towards_the_best():
    def n_distinct(**rules):
        trace = drive(Planted(40, 8), SubsetSpace(40), algorithm="iagm", island=rules)
        return len(np.unique(trace.asked, axis=0))

    assert n_distinct() > n_distinct(gaussian_move="towards")


def test_a_feature_is_selected_when_its_sigmoid_passes_a_half():
    positions = np.random.default_rng(0).uniform(-1, 1, (20, 40))
    assert np.array_equal(Encoding(SubsetSpace(40), 1).decode(positions), expit(positions) > 0.5)


def test_fitness_weighs_the_error_against_the_share_of_features():
    mask = np.arange(20)[None] < 5
    fitness = start(SubsetSpace(20), algorithm="iagm").fitness(mask, as_scores([0.9]))
    assert 1 - fitness == pytest.approx(0.99 * 0.1 + 0.01 * 5 / 20)
