import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_selection import f_classif, mutual_info_classif
from sklearn.linear_model import Ridge

from benchmarks.problems import problem_of, rank
from swarm_ray import rankings
from swarm_ray.matrix import FeatureMatrix
from swarm_ray.rankings import FILTERS, MODELS
from swarm_ray.rankings.columns import standardised
from swarm_ray.rankings.filters import information_gain
from swarm_ray.rankings.ridge import ridge_order

EVERY = [*FILTERS, *MODELS]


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
    assert information_gain(counts, y) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("n_rows", [20, 200])
def test_ridge_first_drops_what_scikit_learn_weighs_least(n_rows):
    values, y = planted(n_rows)
    values = standardised(values)
    weights = np.abs(Ridge(alpha=n_rows).fit(values, y).coef_)
    assert np.array_equal(ridge_order(values, y, 0)[-6:], np.argsort(-weights)[-6:])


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
    for order in rankings.rank_all(
        EVERY, problem_of(matrix, rng.choice(list("abc"), n_rows), seed=seed)
    ).values():
        assert sorted(order) == list(range(matrix.n_features))


def test_a_frame_with_words_and_gaps_is_ranked():
    values, y = planted(n_columns=20)
    frame = pd.DataFrame(values).assign(word=np.where(y, "yes", "no"))
    frame.iloc[::7, 5] = np.nan
    assert list(rank("anova", FeatureMatrix(frame), y)[:1]) == [20]
    assert set(rank("anova", FeatureMatrix(frame), y)[1:4]) == {5, 11, 17}


def test_models_rank_a_sample_of_many_rows(monkeypatch):
    monkeypatch.setattr(rankings, "MOST_CELLS", 8000)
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
from swarm_ray.matrix import FeatureMatrix
matrix = FeatureMatrix(np.random.default_rng(0).normal(size=(30, 5)))
from benchmarks.problems import problem_of
problem = problem_of(matrix, np.arange(30) % 2)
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
