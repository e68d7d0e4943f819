import numpy as np
import pytest
from scipy import sparse, stats

from benchmarks import generated
from benchmarks.relevance import planted, relevant
from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.relevance.design import Design
from swarm_ray.relevance.discovery import pooled_p_values
from swarm_ray.relevance.shapes import make_shapes
from swarm_ray.relevance.statistics import alone
from swarm_ray.resampling import Resampling


def listed(*data, **options):
    return set(relevant(*data, **options)[0].tolist())


@pytest.mark.parametrize("classes", [True, False])
def test_copies_curves_and_a_pure_product_are_found(classes):
    features, q_values = relevant(*planted(0, 800, 40, classes))
    assert set(range(15)) <= set(features) and len(features) <= 17
    assert (np.diff(q_values) >= 0).all() and 0 < q_values[0] <= q_values[-1] <= 0.1


def test_no_kind_of_noise_is_favoured_beside_a_strong_signal():
    false = np.zeros(7)
    for seed in range(25):
        rng = np.random.default_rng(seed)
        signal, noise, twin = rng.normal(size=(3, 200))
        gappy = np.where(rng.random(200) < 0.4, np.nan, rng.random(200))
        numbers = [signal, noise, noise + twin / 9, rng.standard_cauchy(200), gappy]
        levels = np.eye(30)[rng.integers(30, size=200)]
        values = np.column_stack([*numbers, rng.random(200) < 0.02, levels])
        matrix = FeatureMatrix(values, np.minimum(np.arange(36), 6))
        false[relevant(matrix, np.exp(2 * signal) + rng.normal(size=200))[0]] += 1
    assert false[0] == 25 and false[1:].max() <= 3 and false[1:].sum() <= 7


def test_a_category_a_gap_and_a_change_of_spread_count():
    rng = np.random.default_rng(0)
    level, spread, gappy = rng.integers(6, size=600), rng.normal(size=600), rng.random(600)
    gappy[rng.random(600) < 0.3] = np.nan
    y = level % 2 + np.isnan(gappy) + np.exp(spread / 2) * rng.normal(size=600)
    values = np.column_stack([np.zeros(600), np.full(600, np.nan), spread, gappy, np.eye(6)[level]])
    assert listed(FeatureMatrix(values, np.minimum(np.arange(10), 4)), y) == {2, 3, 4}


def test_rare_terms_in_a_rare_class_do_not_hide_a_common_term():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 1000, p=[0.6, 0.39, 0.01])
    present = rng.random((1000, 600)) < 0.003
    present[:, 0] = rng.random(1000) < np.where(y == 1, 0.2, 0.07)
    found = relevant(sparse.csr_matrix(present, dtype=float), y)[0]
    assert found[0] == 0 and len(found) <= 2


def test_weights_say_which_rows_matter():
    X = np.random.default_rng(0).normal(size=(400, 2))
    first = np.arange(400) < 200
    y = (np.where(first, X[:, 0], X[:, 1]) > 0).astype(int)
    assert listed(X, y) == {0, 1}
    assert listed(X, y, weights=np.where(first, 1, 0.001)) == {0}


def test_weights_that_balance_classes_do_not_make_noise_relevant():
    false = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(400, 6)), rng.choice(3, 400, p=[0.8, 0.15, 0.05])
        false += bool(listed(X, y, weights=1 / np.bincount(y)[y]))
    assert false <= 2
    X[:, 0] += 1.5 * (y == 2)
    assert listed(X, y, weights=1 / np.bincount(y)[y]) == listed(X, y) == {0}


@pytest.mark.parametrize("kind", ["grouped", "oversampled", "drifting"])
def test_related_rows_are_not_independent_evidence(kind):
    jobs = [generated.generate(kind, 240, seed, noise=True, n_features=12) for seed in range(8)]
    assert sum(bool(listed(job.X, job.y, "shuffled")) for job in jobs[:3]) >= 2
    if kind == "drifting":
        found = [listed(job.X, job.y, "auto", times=np.arange(240.0)) for job in jobs]
    else:
        found = [listed(job.X, job.y, groups=job.sources) for job in jobs]
    assert sum(map(bool, found)) <= 1


def test_subjects_stay_whole_when_their_visits_are_ordered_in_time():
    found = 0
    for seed in range(5):
        rng = np.random.default_rng(seed)
        subject = rng.integers(20, size=300)
        X, y = rng.normal(size=(20, 10))[subject], rng.normal(size=20)[subject]
        found += bool(listed(X, y, "auto", subject, np.arange(300.0)))
    assert found <= 1


def test_matched_pairs_that_list_the_case_first_are_tested():
    rng, pair, y = np.random.default_rng(0), np.arange(100) // 2, np.arange(100) % 2
    X = rng.normal(size=(100, 5))
    X[:, 0] += 1.5 * y
    assert 0 in listed(X, y, groups=pair)


def test_a_trend_is_tested_as_spearman_would():
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(300, 8)).astype(float)  # two values, so the trend is the only shape
    y = stats.rankdata(x[:, 0] / 3 + rng.normal(size=300))[:, None]
    design = Design.of(Resampling("shuffled", "", np.zeros(300), np.arange(300)), np.ones(300), y)
    chi_square = 300 * stats.spearmanr(x, y).statistic[-1, :-1] ** 2
    shapes = make_shapes((FeatureMatrix(x), design), (np.arange(8), False))
    deviates = alone([shapes], 8, design, design.standardised(y), 0)[:, 0]
    assert stats.norm.sf(deviates) == pytest.approx(stats.chi2.sf(chi_square, 1), abs=0.05)


def test_pooled_p_values_count_ties_and_are_never_zero():
    found = np.array([[9, 1, 2], [2, 3, 0], [-np.inf, -np.inf, -np.inf]], np.float32)
    assert pooled_p_values(found, np.inf).tolist() == [1 / 7, 3 / 7, 1]


def test_constant_features_and_very_few_rows_give_an_empty_list():
    y = np.arange(40) % 2
    assert listed(np.ones((40, 3)), y) == listed(sparse.csr_matrix((40, 3)), y) == set()
    assert listed(np.eye(4), y[:4]) == listed(np.eye(4), y[:4], times=np.arange(4.0), split="auto")
    assert listed(np.eye(4), y[:4]) == set()
