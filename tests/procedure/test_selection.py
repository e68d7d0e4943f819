"""Whole searches on rows: planning, rankings, the compiled learners and `guided` together."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import recall_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

from benchmarks import problems
from swarm_ray.config import Settings
from swarm_ray.core.matrix import FeatureMatrix


def search(values, y, problem=None, **settings):
    options = Settings(**{"backend": "inline", "classifier": "knn"} | settings)
    selection = problems.search(values, y, options, **(problem or {}))
    return selection.features, selection.outcome, selection


def shifted(n_rows, n_columns, n_useful, shift, share=0.5, seed=0):
    """The first columns are higher in class 1."""
    y = (np.arange(n_rows) < share * n_rows).astype(int)
    values = np.random.default_rng(seed).normal(size=(n_rows, n_columns))
    values[:, :n_useful] += shift * y[:, None]
    return values, y


@pytest.mark.parametrize("scoring", ["accuracy", "f1_macro", "roc_auc"])
@pytest.mark.parametrize("n_rows", [120, 500])
def test_the_score_is_that_of_exactly_the_chosen_features(scoring, n_rows):
    values, y = shifted(n_rows, 30, 4, 1.0)
    chosen, outcome, plan = search(values, y, scoring=scoring)
    knn, columns = KNeighborsClassifier(), scale(values[:, chosen])
    expected = cross_val_score(knn, columns, y, cv=plan.problem.splits, scoring=scoring)
    assert outcome.chosen.folds == pytest.approx(expected)
    assert outcome.stop == "finished"


def test_roc_auc_gets_no_more_folds_than_the_small_class_has_rows():
    _, outcome, plan = search(*shifted(60, 8, 2, 3.0, share=0.1), scoring="roc_auc")
    assert len(plan.problem.splits) == 6 and outcome.chosen.score > 0.9


def test_columns_that_act_only_together_are_found_among_noise():
    values = np.random.default_rng(0).normal(size=(600, 40))
    y = ((values[:, 3] > 0) ^ (values[:, 30] > 0)).astype(int)
    assert list(search(values, y)[0]) == [3, 30]


def test_terms_are_found_in_sparse_rows():
    rng = np.random.default_rng(0)
    y = np.arange(450) % 3
    counts = rng.poisson(0.02, (450, 2000)).astype(float)
    for first in (0, 3):
        counts[np.arange(450), first + y] += rng.random(450) < 0.6
    chosen = search(sparse.csr_matrix(counts), y, max_features=10)[0]
    assert set(chosen) >= set(range(6)) and len(chosen) <= 10


def test_kept_features_count_towards_the_limit():
    values, y = shifted(500, 50, 6, 1.0)
    chosen = search(values, y, {"keep": [40, 41]}, max_features=5)[0]
    assert list(chosen[3:]) == [40, 41] and chosen[2] < 6


def test_a_prefilter_cuts_by_the_filter():
    values, y = shifted(80, 300, 0, 0)
    chosen = search(values, y, prefilter=5, guided={"rankings": ["neighbors"]})[0]
    assert set(chosen) <= set(problems.rank("anova", FeatureMatrix(values), y)[:5])


def test_the_small_class_of_85_to_15_is_detected_among_20000_features():
    values, y = shifted(100, 20_000, 10, 1.8, share=0.15)
    chosen = search(values, y)[0]
    new, new_y = shifted(1000, 11, 10, 1.8, share=0.15, seed=1)
    noise = np.random.default_rng(2).normal(size=(1000, len(chosen)))
    new = np.where(chosen < 10, new[:, np.minimum(chosen, 10)], noise)
    predicted = KNeighborsClassifier().fit(values[:, chosen], y).predict(new)
    assert recall_score(new_y, predicted) > 0.75


def test_a_small_class_is_not_given_up_for_accuracy():
    # Column 0 finds the small class, and column 1 helps a little to tell the large ones apart.
    y = np.repeat([0, 1, 2], [180, 180, 20])
    values = np.random.default_rng(0).normal(size=(380, 2))
    values[:, 0] += 8 * (y == 2)
    values[:, 1] += 1.2 * (y == 1) + 0.6 * (y == 2)
    steps = {"max_features": 1, "guided": {"moves": 10}}
    assert list(search(values, y, **steps)[0]) == [0]


def test_a_trials_rankings_do_not_depend_on_the_labels_that_judge_them():
    values, y = shifted(60, 40, 3, 1.0)
    plan = search(values, y)[2]
    trial = plan.space.trials[0]
    changed = y.copy()
    changed[np.concatenate([plan.problem.splits[fold][1] for fold in trial.folds])] ^= 1
    again = search(values, changed, {"splits": plan.problem.splits})[2].space.trials
    assert all(
        np.array_equal(again[0].rankings[name], trial.rankings[name]) for name in trial.rankings
    )
    first = plan.space.trials[1].rankings["anova"]
    assert not np.array_equal(again[1].rankings["anova"], first)


@pytest.mark.parametrize(("settings", "n_rankings"), [({}, 0), ({"prefilter": 5}, 1)])
def test_other_algorithms_pay_only_for_rankings_that_they_use(settings, n_rankings):
    plan = search(*shifted(40, 10, 2, 1.0), algorithm="ga", evaluations=30, **settings)[2]
    space = plan.space
    assert (len(space.rankings), space.trials) == (n_rankings, ())


def test_trials_keep_noise_out_of_a_wide_table_with_a_weak_signal():
    values, y = shifted(600, 1000, 10, 0.5)
    sizes = [len(search(values, y, guided={"trials": n, "moves": 0})[0]) for n in (5, 0)]
    assert sizes[0] <= 30 < sizes[1]
