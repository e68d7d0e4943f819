import numpy as np
import pytest
from scipy import sparse, stats

from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.procedure.intervals import Jackknife
from swarm_ray.procedure.stability import stability_index, substitutes


def jackknifed(values, units):
    jackknife = Jackknife(units)
    return jackknife, np.array([values[rows].mean() for rows in jackknife.replicates()])


def test_the_interval_of_a_mean_is_students():
    values = np.random.default_rng(0).normal(size=25)
    jackknife, replicates = jackknifed(values, np.arange(25))
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert jackknife.interval(values.mean(), replicates) == pytest.approx(list(expected))


@pytest.mark.parametrize("hits", [0, 17, 25])
@pytest.mark.parametrize("repeats", [1, 3])
def test_the_interval_of_a_share_is_about_wilsons_and_repeats_do_not_narrow_it(hits, repeats):
    units = np.tile(np.arange(25), repeats)
    jackknife, replicates = jackknifed(units < hits, units)
    expected = stats.binomtest(hits, 25).proportion_ci(method="wilson")
    found = jackknife.share_interval(hits / 25, replicates, 25)
    assert found == pytest.approx(list(expected), abs=0.02)


def test_a_sample_of_many_units_gives_the_spread_of_all():
    values = np.random.default_rng(0).normal(size=400_000)
    jackknife, replicates = jackknifed(values, np.arange(len(values)))
    assert 0.5 < jackknife.variance(replicates) * len(values) < 2


def test_a_category_that_shares_one_level_is_no_substitute():
    service = np.random.default_rng(0).integers(3, size=600)
    backup = np.where(service == 0, 0, np.random.default_rng(1).integers(1, 3, size=600))
    values = np.hstack([np.eye(3)[each] for each in (service, backup, 2 - service)])
    found = substitutes(
        FeatureMatrix(values, np.repeat([0, 1, 2], 3)), np.array([0]), np.array([0])
    )
    assert found == {0: [(2, pytest.approx(1))]}


def test_stability_is_one_for_equal_subsets_and_zero_for_random_ones():
    rng = np.random.default_rng(0)
    assert stability_index([["a", "b"]] * 5, 30) == pytest.approx(1)
    drawn = [rng.choice(100, 10, replace=False).tolist() for _ in range(200)]
    assert stability_index(drawn, 100) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_substitutes_are_the_correlated_features_left_out(layout):
    values = np.random.default_rng(0).normal(size=(200, 6))
    values[:, 3] = 0.1 * values[:, 3] - values[:, 0]
    values[:, 4] = values[:, 1]  # a twin, but selected itself
    values[:, 5] = 2
    selected = np.array([0, 1, 4])
    found = substitutes(FeatureMatrix(layout(values)), selected, selected)
    assert found == {
        1: [],
        4: [],
        0: [(3, pytest.approx(-np.corrcoef(values[:, 0], values[:, 3])[0, 1]))],
    }
