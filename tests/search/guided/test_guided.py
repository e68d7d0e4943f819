"""The search alone, on scores whose best subset is known."""

import numpy as np
import pytest
from sklearn.model_selection import KFold, LeaveOneOut, ShuffleSplit, TimeSeriesSplit

from swarm_ray.core.cost import Cost
from swarm_ray.core.objective import Scores
from swarm_ray.search import Front, SubsetSpace
from swarm_ray.search.guided import GuidedSpace, Trial
from swarm_ray.search.guided.automata import Automata
from swarm_ray.search.guided.fitness import Fitness
from swarm_ray.search.guided.search import PART_TOLERANCE
from swarm_ray.search.guided.sizing import appraise
from swarm_ray.search.guided.space import lay_out_trials
from swarm_ray.search.guided.vote import QUORUM, consensus, votes_for
from tests.search.drive import Planted, drive, start


def chosen_by(values_of, space, **settings):
    """The features chosen when `values_of(masks)` gives `Scores.values`."""
    search, front = start(space, **settings), Front()
    while len(batch := search.ask()):
        scores = Scores(values_of(batch))
        front.add(batch, scores, search.fitness(batch, scores))
        search.tell(scores)
    return set(np.flatnonzero(search.choose(front).candidate))


@pytest.mark.parametrize("limit", [None, 10])
def test_steps_find_what_the_ranking_missed(limit):
    problem = Planted(60, 10)
    assert set(problem.ranking[:10]) != set(problem.useful)
    trace = drive(problem, problem.space(max_features=limit))
    assert np.array_equal(np.flatnonzero(trace.chosen.candidate), problem.useful)


def test_a_single_feature_can_be_swapped():
    weights = np.array([0.5, 0.1, 0.2, 0.9, 0.3])
    space = SubsetSpace(
        5, Cost(1), rankings={"filter": np.arange(5)}, class_counts=np.array([500, 500])
    )
    assert drive(lambda masks: masks @ weights, space).chosen.score == pytest.approx(0.9)


def test_a_step_among_terms_must_gain_in_more_than_one_fold():
    # Term 1 is a little better than term 0 in every fold. Term 2 is much better, in just one.
    table = 0.8 + np.array([[0] * 5, [0.01] * 5, [0.15, 0, 0, 0, 0]])
    rankings, counts = {"filter": np.arange(3)}, np.array([500, 500])
    space = SubsetSpace(3, Cost(1), rankings=rankings, class_counts=counts, sparse=True)
    assert chosen_by(lambda masks: np.tile((masks @ table)[:, None], (1, 2, 1)), space) == {1}


def test_few_rows_get_no_steps():
    problem = Planted(60, 10)
    space = SubsetSpace(60, rankings={"filter": problem.ranking}, class_counts=np.array([50, 50]))
    for mask in drive(problem, space).asked:
        assert mask[problem.ranking[: mask.sum()]].all()


def test_the_ranking_is_chosen_on_folds_that_it_never_saw():
    # Feature 0 is good on every fold. Feature 1 + k is lucky on every fold but k, and feature 3 on
    # all: just what a ranking that overfits would find.
    table = np.array([[0.7, 0.7], [0.5, 0.9], [0.9, 0.5], [0.9, 0.9]])

    def values_of(masks):
        return np.tile((masks @ table)[:, None], (1, 2, 1))

    rankings = {"sound": np.arange(4), "overfit": np.array([3, 0, 1, 2])}
    trials = tuple(
        Trial(np.array([fold]), {"sound": np.array([0]), "overfit": np.array([1 + fold])})
        for fold in (0, 1)
    )
    assert chosen_by(values_of, GuidedSpace(4, Cost(1), rankings=rankings, trials=trials)) == {0}
    assert chosen_by(values_of, GuidedSpace(4, Cost(1), rankings=rankings)) == {3}


@pytest.mark.parametrize(("weight", "expected"), [(0, {1}), (0.75, {0})])
def test_the_fitness_blends_the_score_and_the_smooth_criterion(weight, expected):
    table = np.array([[0.9, 0.6], [0.6, 0.9]])  # (feature, score or smooth criterion)
    rankings = {"first": np.array([0, 1]), "second": np.array([1, 0])}
    space = GuidedSpace(2, Cost(1), rankings=rankings, score_weight=weight)
    assert chosen_by(lambda masks: (masks @ table)[:, :, None], space) == expected


@pytest.mark.parametrize("budget", [1, 2, 5, 17, 60, 150, 400, 1000])
def test_any_budget_is_planned_for_and_not_cut_off(budget):
    problem = Planted(3000, 20)
    rankings = dict.fromkeys("abcde", np.argsort(-problem.weights))
    trials = tuple(Trial(np.array([fold]), rankings) for fold in range(5))
    space = GuidedSpace(3000, rankings=rankings, class_counts=np.array([900, 900]), trials=trials)
    trace = drive(problem, space, evaluations=budget)
    assert min(budget / 2, 400) <= len(trace.asked) <= budget
    assert len(trace.search.ask()) == 0
    assert 15 <= trace.chosen.size <= 500


@pytest.mark.parametrize(("useful", "steps"), [(10, True), (400, False)])
def test_steps_are_not_forecast_until_they_are_certain(useful, steps):
    problem = Planted(1000, useful)
    rankings = {"exact": np.argsort(-problem.weights)}
    space = SubsetSpace(1000, rankings=rankings, class_counts=np.array([500, 500]))
    at_first, trace = start(space).planned_evaluations, drive(problem, space)
    assert at_first - 1 == len(trace.batches[0])  # the consensus is the one more
    assert (trace.search.planned_evaluations > at_first) == steps
    assert trace.search.planned_evaluations >= len(trace.asked)


def test_the_front_covers_small_sizes_and_all_features():
    problem = Planted(5000, 30)
    sizes = {point.size for point in drive(problem, problem.space()).front.points()}
    assert sizes >= {1, 2, 3, 4, 5, 5000}


def test_a_lucky_spike_loses_to_a_plateau_on_few_rows_only():
    sizes = np.round(10 * 1.3 ** np.arange(12))
    curve = np.array([[0.7, 0.7, 0.83, 0.7, 0.7, 0.7, 0.8, 0.8, 0.8, 0.8, 0.8, 0.7]])
    assert appraise(curve, sizes, 0.5, Fitness(0, 0.02, 100)).argmax() in (7, 8, 9)
    assert appraise(curve, sizes, 0.5, Fitness(0, 0.02, 10_000)).argmax() == 2


def test_a_peak_beside_a_cliff_stays_where_it_is():
    curve = np.array([[0.5, 0.95, 0.9, 0.85, 0.8, 0.76]])
    assert appraise(curve, np.arange(1, 7), 0.5, Fitness(0, 0.02, 150)).argmax() == 1


def test_of_sizes_that_score_alike_the_smallest_is_chosen():
    space = SubsetSpace(500, rankings={"filter": np.arange(500)}, class_counts=np.array([150, 150]))
    trace = drive(lambda masks: 0.5 + 0.1 * masks[:, :4].sum(axis=1), space)
    assert 4 <= trace.chosen.size <= 11


def test_a_feature_whose_flips_hurt_is_tried_less_often():
    automata, tries = Automata(8, 3, np.random.default_rng(0)), np.zeros(8)
    for _ in range(200):
        due = automata.next_due(np.arange(8), 2)
        automata.learn(due, hurt=due < 4)
        tries[due] += 1
    assert 0 < 4 * tries[:4].max() < tries[4:].min()


@pytest.mark.parametrize(
    ("splitter", "n_trials"),
    [
        (KFold(10), 5),
        (KFold(3), 3),
        (LeaveOneOut(), 5),
        (ShuffleSplit(30, random_state=0), 5),
        (TimeSeriesSplit(4), 4),
    ],
)
def test_a_trial_never_ranks_on_the_rows_that_judge_it(splitter, n_trials):
    splits = list(splitter.split(np.zeros(100)))
    trials = lay_out_trials(splits, 5)
    assert len(trials) == n_trials
    for folds, rows in trials:
        assert len(rows) >= 20
        assert not any(np.isin(splits[fold][1], rows).any() for fold in folds)


def two_rankings(first, second, limit=None):
    rankings = {"first": np.array(first), "second": np.array(second)}
    return SubsetSpace(
        len(first), Cost(limit or np.inf), rankings=rankings, class_counts=np.array([50, 50])
    )


def test_rankings_that_each_find_a_part_are_joined():
    worth = np.array([0.2, 0.2, -0.1, -0.1, -0.1, -0.1])
    space = two_rankings([0, 2, 3, 4, 5, 1], [1, 5, 4, 3, 2, 0])
    chosen = drive(lambda masks: 0.5 + masks @ worth, space).chosen
    assert list(np.flatnonzero(chosen.candidate)) == [0, 1]


def test_a_consensus_of_twins_loses_to_one_of_them():
    space = two_rankings([0, 2, 3, 4, 5, 1], [1, 5, 4, 3, 2, 0])

    def score(masks):
        return 0.5 + 0.4 * masks[:, :2].any(axis=1) - 0.1 * masks[:, 2:].sum(axis=1)

    trace = drive(score, space)
    assert list(np.flatnonzero(trace.asked[-1])) == [0, 1]
    assert trace.chosen.size == 1


@pytest.mark.parametrize("seed", range(20))
def test_the_consensus_is_the_best_supported_features_that_fit(seed):
    rng = np.random.default_rng(seed)
    subsets, room = rng.random((6, 12)) < 0.4, rng.integers(1, 12)
    votes = votes_for(rng.normal(size=6), 2.0)
    support, bits = votes @ subsets, consensus(subsets, votes, rng.permutation(12), Cost(room))
    assert bits.sum() == min(room, (support >= QUORUM).sum())
    assert support[bits].min(initial=1) >= support[~bits].max(initial=0) - 1e-12


@pytest.mark.parametrize(("loss_scale", "size"), [(1, 1), (0.02, 2)])
def test_a_part_of_the_answer_must_come_closer_when_a_class_is_rare(loss_scale, size):
    counts, rankings = np.array([9980, 20]), {"filter": np.arange(3)}
    search, front = start(SubsetSpace(3, rankings=rankings, class_counts=counts)), Front()
    search._fitness = Fitness(0, 0, 10_000, loss_scale=loss_scale)
    lead = 0.5 * PART_TOLERANCE * search._fitness.standard_error(0.998)
    masks = np.array([[True, False, False], [True, True, False]])
    front.add(masks, Scores(np.full((2, 2, 5), 0.998)), np.array([0.998 - lead, 0.998]))
    search._answer, search._has_stepped = front.best, True
    assert search.choose(front).size == size
