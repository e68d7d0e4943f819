import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize, scale

from swarm_ray.learners.linear.l1 import l1_logistic_of_size
from swarm_ray.matrix import FeatureMatrix
from tests.learners.svm.cases import blobs, documents


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("make", [blobs, documents])
def test_the_model_is_scikit_learn_s_on_the_chosen_features(make, n_classes):
    values, y = make(0, 200, 40, n_classes)
    if make is documents:
        values, y = values[values.getnnz(axis=1) > 0], y[values.getnnz(axis=1) > 0]
    mask, fitted = l1_logistic_of_size(FeatureMatrix(values), y, 8)
    assert 7 <= mask.sum() <= 8
    prepared = (normalize if make is documents else scale)(values)[:, mask]
    reference = LogisticRegression(
        C=fitted.parameters["C"], l1_ratio=1, solver="saga", tol=1e-7, max_iter=20_000
    )
    reference.fit(prepared.toarray() if make is documents else prepared, y)
    assert fitted.scores(values) == pytest.approx(reference.predict_proba(prepared), abs=0.02)


def test_it_finds_the_informative_columns_of_a_wide_table():
    values = np.random.default_rng(0).normal(size=(100, 3000))
    y = np.arange(100) % 2
    values[:, [5, 700, 2999]] += 1.5 * y[:, None]
    mask, _ = l1_logistic_of_size(FeatureMatrix(values), y, 3)
    assert np.flatnonzero(mask).tolist() == [5, 700, 2999]


def test_a_feature_of_several_columns_counts_once():
    values, y = blobs(1, n_columns=12)
    matrix = FeatureMatrix(values, np.arange(12) // 3)
    mask, fitted = l1_logistic_of_size(matrix, y, 2)
    assert (len(mask), mask.sum()) == (4, 2)
    values[:, ~matrix.column_mask(mask)] = 0
    np.testing.assert_array_equal(fitted.scores(values), fitted.scores(blobs(1, n_columns=12)[0]))


def test_constant_columns_give_no_features_and_the_commonest_class():
    y = np.repeat([0, 2], [5, 9])
    mask, fitted = l1_logistic_of_size(FeatureMatrix(np.ones((14, 3))), y, 2)
    assert not mask.any()
    assert fitted.scores(np.ones((1, 3)))[0] == pytest.approx([5 / 14, 0, 9 / 14])
