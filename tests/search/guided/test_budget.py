"""The search where features have prices, on problems that can be solved by trying every subset."""

import numpy as np
import pytest

from swarm_ray.core.cost import Cost
from swarm_ray.core.objective import Scores
from swarm_ray.search import Front, SubsetSpace
from swarm_ray.search.guided import GuidedSpace
from tests.search.drive import as_scores, drive, start

EVERY_MASK = (np.arange(1, 2**12)[:, None] >> np.arange(12) & 1).astype(bool)


def panels_of_three(seed, budget):
    """Twelve features, and the cost of masks worked out by hand."""
    prices = np.random.default_rng(seed).lognormal(size=16)
    cost = Cost(budget, prices, np.column_stack([np.arange(12), 12 + np.arange(12) // 3]))
    return cost, lambda masks: masks @ prices[:12] + masks.reshape(-1, 4, 3).any(2) @ prices[12:]


def space_of(cost, n_rows=10**6):
    return SubsetSpace(12, cost, class_counts=np.array([n_rows]))


@pytest.mark.parametrize("seed", range(5))
def test_finds_the_best_subset_and_its_front_is_truthful(seed):
    cost, by_hand = panels_of_three(seed, budget=10)
    pairs = np.random.default_rng(seed).normal(0.003, 0.004, (12, 12))

    def score(masks):
        return 0.5 + ((masks @ pairs) * masks).sum(axis=1)

    trace = drive(score, space_of(cost), evaluations=400)
    assert len(trace.asked) == len(np.unique(trace.asked, axis=0)) <= 400
    assert trace.chosen.score == pytest.approx(score(EVERY_MASK[by_hand(EVERY_MASK) <= 10]).max())
    front = np.array([point.candidate for point in trace.front.points()])
    assert (np.diff(by_hand(front)) > 0).all() and (np.diff(score(front)) > 0).all()


def test_forward_selection_takes_a_panel_whose_features_help_only_together():
    prices = np.append(np.full(12, 0.5), np.full(4, 3.0))
    cost = Cost(4.5, prices, np.column_stack([np.arange(12), 12 + np.arange(12) // 3]))

    def score(masks):
        return 0.5 + 0.01 * masks[:, 0] + 0.3 * masks[:, 9:].all(axis=1)

    trace = drive(score, space_of(cost), guided={"moves": 0})
    assert np.flatnonzero(trace.chosen.candidate).tolist() == [9, 10, 11]


def test_on_few_rows_one_lucky_subset_is_outvoted():
    lucky = np.isin(np.arange(12), [0, 11])

    def score(masks):
        return 0.5 + 0.1 * masks[:, :2].sum(axis=1) + 0.105 * (masks == lucky).all(axis=1)

    cost = Cost(3, np.ones(12))
    few, many = (drive(score, space_of(cost, n_rows), evaluations=999) for n_rows in (100, 10**6))
    assert np.array_equal(few.front.best.candidate, lucky)
    assert np.flatnonzero(few.chosen.candidate).tolist() == [0, 1]
    assert np.array_equal(many.chosen.candidate, lucky)


def test_a_long_search_keeps_its_batches_wide():
    cost = Cost(10, np.random.default_rng(0).lognormal(size=60))
    weights = np.random.default_rng(1).random(60) / 60
    space = SubsetSpace(60, cost, class_counts=np.array([10**6]))
    trace = drive(lambda masks: masks @ weights, space, evaluations=6400)
    assert np.median([len(batch) for batch in trace.batches]) == 256


def test_a_long_search_keeps_its_answer_unless_the_folds_agree_on_a_gain():
    def late_answer(gains_by_fold):
        space = GuidedSpace(
            12, Cost(6, np.ones(12)), class_counts=np.array([100]), relative_time=400
        )
        search, front, spent = start(space, evaluations=1500), Front(), 0
        while len(masks := search.ask()):
            values = as_scores(0.5 + 0.03 * masks[:, :5].sum(axis=1), folds=5).values
            values[masks[:, 11] & (spent > 500)] += gains_by_fold
            front.add(masks, Scores(values), search.fitness(masks, Scores(values)))
            search.tell(Scores(values))
            spent += len(masks)
        return search.choose(front).candidate

    assert late_answer([0.2] * 5)[11]
    assert not late_answer([1.4, -0.1, -0.1, -0.1, -0.1])[11]
