import numpy as np
import pytest
from scipy import sparse, stats
from sklearn import metrics

from swarm_ray.assess.classes import class_scores, confusion
from swarm_ray.assess.intervals import difference_interval, row_weights, share_interval
from swarm_ray.assess.stability import stability_index, substitutes
from swarm_ray.matrix import FeatureMatrix


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(10))
def test_class_scores_equal_scikit_learns(seed):
    truth, predicted = np.random.default_rng(seed).integers(6, size=(2, 12))
    scores = class_scores(truth, predicted, list("abcdef"))
    assert scores["macro_f1"] == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
    assert scores["micro_f1"] == pytest.approx(metrics.f1_score(truth, predicted, average="micro"))
    balanced = metrics.balanced_accuracy_score(truth, predicted)
    assert scores["balanced_accuracy"] == pytest.approx(balanced)
    assert row_weights(truth, True) @ (truth == predicted) == pytest.approx(balanced)
    expected = metrics.precision_recall_fscore_support(truth, predicted, labels=range(6))
    found = [list(each.values()) for each in scores["per_class"].values()]
    np.testing.assert_allclose(np.transpose(found), expected)
    expected = metrics.confusion_matrix(truth, predicted, labels=range(6))
    assert confusion(truth, predicted, 6) == expected.tolist()


@pytest.mark.parametrize("hits", [0, 17, 50])
@pytest.mark.parametrize("repeats", [1, 3])
def test_the_interval_is_wilsons_and_repeats_do_not_narrow_it(hits, repeats):
    units = np.tile(np.arange(50), repeats)
    found = share_interval(units < hits, row_weights(units, False), units)
    expected = stats.binomtest(hits, 50).proportion_ci(method="wilson")
    assert found == pytest.approx(list(expected), abs=1e-6)


def test_the_interval_of_a_lead_is_the_paired_one():
    right, other = np.random.default_rng(0).random((2, 2000)) < [[0.8], [0.7]]
    units = np.arange(2000)
    expected = stats.ttest_rel(right * 1.0, other * 1.0).confidence_interval()
    found = difference_interval(right, other, row_weights(units, False), units)
    assert found == pytest.approx(list(expected), abs=1e-4)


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
    assert found == {0: [(3, pytest.approx(-np.corrcoef(values[:, 0], values[:, 3])[0, 1]))]}
