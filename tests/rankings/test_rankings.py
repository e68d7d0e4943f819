import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_selection import f_classif, f_regression, mutual_info_classif
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

from benchmarks.problems import problem_of, rank
from benchmarks.regression import linear_problem
from swarm_ray import rankings
from swarm_ray.core import plan
from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.rankings import FILTERS, MODELS
from swarm_ray.rankings.columns import standardised
from swarm_ray.rankings.filters import information_gain
from swarm_ray.rankings.margin import margin_order
from swarm_ray.rankings.ridge import ridge_order

EVERY = [*FILTERS, *MODELS]


def target_of(values, y, **fields):
    return problem_of(values, y, **fields).target.for_ranking()


def planted(n_rows=200, n_columns=40, n_classes=2, seed=0):
    """Columns 5, 11 and 17 carry the class."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % n_classes
    values = rng.normal(size=(n_rows, n_columns))
    values[:, [5, 11, 17]] += 1.5 * y[:, None]
    return values, y


def documents(n_rows=300, n_terms=500, seed=0):
    """Term 10 c is common in class c."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % 3
    counts = rng.poisson(0.03, (n_rows, n_terms)).astype(float)
    counts[np.arange(n_rows), 10 * y] += rng.random(n_rows) < 0.7
    return sparse.csr_matrix(counts), y


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_anova_orders_as_scikit_learn_does(layout):
    values, y = planted(n_classes=3)
    expected = np.argsort(-f_classif(values, y)[0])
    assert np.array_equal(rank("anova", FeatureMatrix(layout(values)), y), expected)


def test_information_gain_is_the_mutual_information_with_presence():
    counts, y = documents(n_terms=40)
    expected = mutual_info_classif(counts > 0, y, discrete_features=True)
    assert information_gain(counts, target_of(counts, y)) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("n_rows", [20, 200])
def test_ridge_first_drops_what_scikit_learn_weighs_least(n_rows):
    values, y = planted(n_rows)
    values = standardised(values)
    weights = np.abs(Ridge(alpha=n_rows).fit(values, y).coef_)
    assert np.array_equal(
        ridge_order(values, target_of(values, y), 0)[-6:], np.argsort(-weights)[-6:]
    )


@pytest.mark.parametrize("name", EVERY)
def test_planted_columns_lead_whatever_their_units(name):
    values, y = planted()
    values = values * np.logspace(-6, 6, 40) + 1e9 * (np.arange(40) > 15)
    assert set(rank(name, FeatureMatrix(values), y)[:3]) == {5, 11, 17}


@pytest.mark.parametrize("name", EVERY)
def test_planted_terms_lead(name):
    counts, y = documents()
    assert set(rank(name, FeatureMatrix(counts), y)[:3]) == {0, 10, 20}


def test_only_neighbors_sees_columns_that_act_together():
    values = np.random.default_rng(0).normal(size=(600, 30))
    y = (values[:, 7] > 0) ^ (values[:, 21] > 0)
    assert set(rank("neighbors", FeatureMatrix(values), y)[:2]) == {7, 21}
    assert set(rank("ridge", FeatureMatrix(values), y)[:2]) != {7, 21}


def test_mrmr_puts_a_copy_behind_weaker_news():
    values, y = planted()
    values[:, 5] += 0.5 * y
    values[:, 6] = values[:, 5]
    assert set(rank("anova", FeatureMatrix(values), y)[:2]) == {5, 6}
    assert rank("mrmr", FeatureMatrix(values), y)[1] in (11, 17)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(25))
def test_any_small_input_gives_each_feature_one_place(seed):
    rng = np.random.default_rng(seed)
    n_rows, n_columns = rng.integers(1, 9, 2)
    values = rng.choice([0, 0, 1, -2.5, np.nan], (n_rows, n_columns))
    values[:, 0] *= seed % 2
    owners = np.cumsum(rng.integers(2, size=n_columns) * (np.arange(n_columns) > 0))
    matrix = FeatureMatrix(sparse.csr_matrix(values) if seed % 3 == 0 else values, owners)
    y = rng.choice(list("abc") if seed % 4 else [0, 0, 1e9, -0.5], n_rows)
    weights = rng.lognormal(0, 3, n_rows) if seed % 5 < 2 else None
    problem = problem_of(matrix, y, seed=seed, weights=weights)
    for order in rankings.rank_all(EVERY, problem).values():
        assert sorted(order) == list(range(matrix.n_features))


def test_a_frame_with_words_and_gaps_is_ranked():
    values, y = planted(n_columns=20)
    frame = pd.DataFrame(values).assign(word=np.where(y, "yes", "no"))
    frame.iloc[::7, 5] = np.nan
    assert list(rank("anova", FeatureMatrix(frame), y)[:1]) == [20]
    assert set(rank("anova", FeatureMatrix(frame), y)[1:4]) == {5, 11, 17}


def test_models_rank_a_sample_of_many_rows(monkeypatch):
    monkeypatch.setattr(plan, "MOST_RANKED_CELLS", 8000)
    values, y = planted(2000)
    y[-1] = 2  # a class that a plain sample would lose
    for order in rankings.rank_all(list(MODELS), problem_of(values, y)).values():
        assert set(order[:3]) == {5, 11, 17}


def test_a_million_sparse_features():
    counts, y = documents()
    wide = sparse.hstack([sparse.csr_matrix((300, 10**6)), counts], format="csr")
    matrix = FeatureMatrix(wide)
    for order in rankings.rank_all(
        rankings.suited_names(problem_of(matrix, y)), problem_of(matrix, y)
    ).values():
        assert set(order[:3] - 10**6) == {0, 10, 20}


def test_ranking_a_table_does_not_import_scikit_learn():
    code = """
import sys, numpy as np
from swarm_ray import rankings
from swarm_ray.core.matrix import FeatureMatrix
matrix = FeatureMatrix(np.random.default_rng(0).normal(size=(30, 5)))
from swarm_ray.learners.problem import Problem
from swarm_ray.tasks import Classification, Target
problem = Problem(matrix, Target(*Classification.of(np.arange(30) % 2, 1)), [], None)
rankings.rank_all(rankings.suited_names(problem), problem)
sys.exit("sklearn" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("make", [planted, documents])
def test_ranking_some_rows_is_ranking_a_copy_of_them(make):
    values, y = make()
    rows = np.sort(np.random.default_rng(0).permutation(len(y))[:150])
    in_place = rankings.rank_all(EVERY, problem_of(values, y), rows=rows)
    copied = rankings.rank_all(EVERY, problem_of(values[rows], y[rows]))
    assert all(np.array_equal(in_place[name], copied[name]) for name in EVERY)


def quantity(make):
    """The same columns carry a noisy number in place of the class."""
    values, y = make()
    return values, 100 + y**2 + np.random.default_rng(0).normal(0, 0.1, len(y))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_anova_orders_a_numeric_target_as_scikit_learn_does(layout):
    values, y = quantity(planted)
    expected = np.argsort(-f_regression(values, y)[0])
    assert np.array_equal(rank("anova", layout(values), y), expected)


@pytest.mark.parametrize("name", EVERY)
def test_planted_columns_lead_a_numeric_target_with_outliers(name):
    values, y = quantity(planted)
    y[:4] = 1e6, -1e7, 1e8, 1e12
    assert set(rank(name, values, y)[:3]) == {5, 11, 17}


@pytest.mark.parametrize("name", EVERY)
def test_planted_terms_lead_a_numeric_target(name):
    assert {0, 20} < set(rank(name, *quantity(documents))[:3])


def test_neighbors_sees_a_product_and_a_curve():
    values = np.random.default_rng(0).normal(size=(600, 30))
    y = values[:, 7] * values[:, 21] + np.abs(values[:, 3]) * 1.5
    assert set(rank("neighbors", values, y)[:3]) == {3, 7, 21}


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kind", [int, float])
def test_the_heavy_rows_decide(kind, layout, name):
    rng = np.random.default_rng(0)
    values, y = (rng.random((300, 12)) < 0.5) * 1.0, np.arange(300) % 2
    is_heavy = np.arange(300) < 80
    values[is_heavy, 4], values[~is_heavy, 9] = y[is_heavy], y[~is_heavy]
    for weights, leader in ((None, 9), (np.where(is_heavy, 50.0, 1), 4)):
        problem = problem_of(layout(values), y.astype(kind), weights=weights)
        assert rankings.rank_all([name], problem)[name][0] == leader


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("kind", [int, float])
def test_a_filter_counts_a_weight_as_copies(kind, name):
    values, y = planted(n_classes=3)
    y, copies = y.astype(kind), np.arange(len(y)) % 4 + 1
    repeated = values.repeat(copies, axis=0)
    expected = FILTERS[name](repeated, target_of(repeated, y.repeat(copies)))
    assert FILTERS[name](values, target_of(values, y, weights=copies)) == pytest.approx(expected)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_one_margin_fit_orders_as_scikit_learn_does(n_classes, monkeypatch):
    monkeypatch.setattr("swarm_ray.rankings.elimination._surviving_share", lambda _: 0)
    values, y = planted(1100, 18, n_classes)
    values, weights = standardised(values), np.arange(len(y)) % 4 / 2 + 0.25
    svm = LinearSVC(C=0.5 / len(y), tol=1e-8).fit(values, y, weights)
    sizes = np.linalg.norm(svm.coef_, axis=0)
    order = margin_order(values, target_of(values, y, weights=weights), 0)
    assert sizes[order] == pytest.approx(np.sort(sizes)[::-1], abs=0.003)


def test_stepwise_finds_columns_that_a_filter_puts_far_down():
    values, y, true = linear_problem("common", 0.5, 8, 20, seed=0, n_rows=150, n_columns=3000)
    assert not true < set(rank("anova", values, y)[:1000])
    assert set(rank("stepwise", values, y)[:8]) == true


def test_the_learners_own_ranking_comes_last_and_once():
    problem = problem_of(*planted())
    assert rankings.suited_names(problem, "mrmr") == [*rankings.suited_names(problem), "mrmr"]
    assert rankings.suited_names(problem, "margin") == ["anova", "neighbors", "margin"]


def test_the_first_terms_of_short_documents_leave_few_of_them_empty(monkeypatch):
    rng, y = np.random.default_rng(0), (np.arange(3000) % 6 == 0) * 1
    rates = 0.7 / np.arange(2, 602) ** 0.8 * np.exp(rng.normal(-1, 1, (2, 600)))
    values = sparse.csr_matrix(rng.random((3000, 600)) < rates[y], dtype=float)
    values = values.multiply(1 - np.log(values.mean(axis=0) + 1e-3)).tocsr()

    def empty_share():
        first = margin_order(values, target_of(values, y), 0)[:15]
        return np.mean(values[:, first].getnnz(axis=1) == 0)

    share = empty_share()
    monkeypatch.setattr("swarm_ray.rankings.margin.MOST_EMPTY", 1)
    assert share < 0.8 * empty_share()
