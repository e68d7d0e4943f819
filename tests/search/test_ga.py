import numpy as np
import pytest

from swarm_ray.search import SubsetSpace
from tests.search.drive import start, step


def genetic(n_features=100, **rules):
    return start(SubsetSpace(n_features), algorithm="ga", ga=rules)


def test_the_better_of_a_tournament_is_the_parent():
    winners = genetic(tournament=3).select(np.array([0.1, 0.9]), (4000,))
    assert winners.mean() == pytest.approx(1 - 0.5**3, abs=0.02)


def test_crossed_children_take_half_of_their_genes_from_each_parent():
    mothers = np.zeros((1000, 400), bool)
    share = genetic(crossover_rate=0.7).cross(mothers, ~mothers).mean(axis=1)
    assert (share > 0).mean() == pytest.approx(0.7, abs=0.05)
    assert np.abs(share[share > 0] - 0.5).max() < 0.12


def test_mutation_flips_the_stated_number_of_bits_on_average():
    children = np.zeros((1000, 100), bool)
    genetic(mutated_bits=3).mutate(children)
    assert children.sum(axis=1).mean() == pytest.approx(3, abs=0.2)


def test_an_elite_outlives_any_number_of_worse_children():
    search = genetic(elites=1, tournament=1000, crossover_rate=0)
    elite = step(search, lambda masks: np.arange(len(masks)))[-1]
    for _ in range(30):
        children = step(search, -1)
    assert (children != elite).sum(axis=1).mean() < 2
