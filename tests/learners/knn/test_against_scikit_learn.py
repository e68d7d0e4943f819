import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from tests.learners.reference import (
    assert_tuned_and_equal,
    objective_for,
    random_corpus,
    random_masks,
    random_table,
    shuffled_folds,
)

METRICS = ("euclidean", "manhattan", "cosine")
EXACT = KNeighborsClassifier(algorithm="kd_tree")  # the default's Gram identity loses offsets


@pytest.mark.parametrize("seed", range(12))
def test_dense_rows_of_any_shape(seed):
    X, y = random_table(seed, n_columns=8 + 5 * seed)
    k, weights = (1, 2, 5, 19)[seed % 4], ("uniform", "distance")[seed // 6]
    estimator = KNeighborsClassifier(k, weights=weights, metric=METRICS[seed % 3])
    assert_tuned_and_equal(X, y, estimator, random_masks(seed, X.shape[1], 2))


@pytest.mark.parametrize("seed", range(6))
def test_sparse_rows_of_any_shape(seed):
    X, y = random_corpus(seed, n_rows=60 + 45 * seed, length=6)
    X.data[::3] *= (-1) ** seed
    k, weights = (1, 5)[seed % 2], ("uniform", "distance")[seed // 3]
    estimator = KNeighborsClassifier(k, weights=weights, metric=METRICS[seed % 3])
    assert_tuned_and_equal(X, y, estimator, random_masks(seed, X.shape[1], 2))


@pytest.mark.parametrize("size", [1, 1e-12])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_batch_of_long_documents(metric, size):
    X, y = random_corpus(9, n_rows=100, n_terms=500, length=12)
    splits = shuffled_folds(y, 2)
    masks = random_masks(9, 500, 7, 0.7)
    assert_tuned_and_equal(X * size, y, KNeighborsClassifier(metric=metric), masks, splits)


def test_more_neighbours_than_lanes():
    X, y = random_corpus(0)
    assert_tuned_and_equal(X, y, KNeighborsClassifier(70), random_masks(0, X.shape[1], 1))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    "scaler",
    [StandardScaler(), StandardScaler(with_mean=False), MinMaxScaler((-1, 3)), RobustScaler()],
)
def test_a_scaler_is_fitted_on_each_folds_training_rows(scaler, metric):
    X, y = random_table(1, n_rows=60, n_columns=9)
    X = np.exp(X) * np.logspace(-3, 3, 9)
    X[:, 4] = 7
    pipeline = make_pipeline(scaler, KNeighborsClassifier(metric=metric))
    assert_tuned_and_equal(X, y, pipeline, random_masks(1, 9, 1, 0.9))


def test_a_scaler_on_sparse_rows():
    X, y = random_corpus(2)
    pipeline = make_pipeline(MaxAbsScaler(), KNeighborsClassifier())
    assert_tuned_and_equal(X, y, pipeline, random_masks(2, X.shape[1], 1))


def test_one_feature_masks():
    X, y = random_table(3, n_columns=4)
    assert_tuned_and_equal(X, y, KNeighborsClassifier(), np.eye(4, dtype=bool))


def test_duplicate_rows_outvote_the_rest_under_distance_weights():
    X, y = random_table(4, n_rows=60, n_columns=5)
    estimator = KNeighborsClassifier(weights="distance")
    assert_tuned_and_equal(np.vstack([X, X]), np.tile(y, 2), estimator, np.ones((1, 5), bool))


@pytest.mark.parametrize("trouble", ["offset", "two offsets", "outliers", "constant"])
def test_columns_that_float32_would_lose(trouble):
    X, y = random_table(5, n_rows=200, n_columns=3)
    if trouble == "offset":
        X += [1e9, -1e12, 0]
    elif trouble == "two offsets":
        X[::2, 0] += 1e9
    elif trouble == "outliers":
        X[::20, 0] *= 1e8
    else:
        X[:, 0] = 1e30
    assert_tuned_and_equal(X, y, EXACT, np.array([[True, True, True], [True, True, False]]))


def test_cosine_on_rows_that_nearly_share_a_direction():
    X, y = random_table(6, n_columns=6)
    estimator = KNeighborsClassifier(metric="cosine")
    assert_tuned_and_equal(X + 1e4, y, estimator, np.ones((1, 6), bool))


def test_a_wide_dense_table_that_is_mostly_one_value():
    X, y = random_corpus(7, n_rows=300, n_terms=900, length=6)
    X = StandardScaler().fit_transform(X.toarray())
    assert_tuned_and_equal(X, y, KNeighborsClassifier(), random_masks(7, 900, 1))


def test_magnitudes_beyond_float32_go_to_scikit_learn():
    X, y = random_table(8, n_columns=3)
    corpus, labels = random_corpus(8)
    offset = sparse.hstack([corpus, 1e9 + corpus[:, [0]].toarray()], "csr")
    for values, target in (X * 1e40, y), (X * 1e-40, y), (offset, labels):
        assert "magnitude" in objective_for(values, target, KNeighborsClassifier()).path
