import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import PredefinedSplit
from sklearn.neighbors import KNeighborsRegressor, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

from benchmarks.problems import fit_learner, learner_for, problem_of, reloaded
from tests.learners.reference import (
    fold_scores,
    objective_for,
    random_corpus,
    random_masks,
    random_table,
    shuffled_folds,
)


def with_quantity(X, labels):
    return X, 1e6 + labels + np.random.default_rng(0).standard_t(2, len(labels))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("make", [random_table, random_corpus])
def test_the_regressor_agrees_with_scikit_learn(make, seed):
    X, y = with_quantity(*make(seed, 120, 60))
    estimator = KNeighborsRegressor(
        (1, 7)[seed % 2],
        weights=("uniform", "distance")[seed // 3],
        metric=("euclidean", "manhattan", "cosine")[seed % 3],
    )
    if seed == 1:
        estimator = make_pipeline(StandardScaler(with_mean=False), estimator)
    masks, scoring = random_masks(seed, 60, 1, 0.9), ("r2", "neg_mean_absolute_error")[seed % 2]
    objective = objective_for(X, y, estimator, scoring=scoring)
    assert objective.path == "tuned knn"
    expected = fold_scores(X, y, estimator, masks, scoring=scoring)
    np.testing.assert_allclose(objective.evaluate(masks).folds, expected, atol=1e-5)


def plain_prediction(X, targets, weights, train, test):
    """The weighted mean target of five neighbours, or of the empty rows for an empty row."""
    is_empty = abs(X).sum(axis=1) == 0
    metric = "cosine" if sparse.issparse(X) else "euclidean"
    nearest = NearestNeighbors(metric=metric).fit(X[train]).kneighbors(X[test])[1]
    alike = train[is_empty[train]] if is_empty[train].any() else train
    voters = [
        alike if is_empty[row] else train[found] for row, found in zip(test, nearest, strict=True)
    ]
    return np.array([np.average(targets[rows], 0, weights[rows]) for rows in voters])


@pytest.mark.parametrize("task", ["classes", "quantity"])
@pytest.mark.parametrize("n_empty", [None, 1, 20])
def test_the_name_weighs_neighbours_and_empty_documents(task, n_empty):
    X, y = random_table(1, 90, 8) if n_empty is None else random_corpus(1, 90, length=6)
    if n_empty:
        X = sparse.csr_array(X.multiply(np.arange(90)[:, None] >= n_empty))
    y = y if task == "classes" else with_quantity(X, y)[1]
    targets = np.eye(y.max() + 1)[y] if task == "classes" else y[:, None]
    weights = np.random.default_rng(0).lognormal(size=90)
    splits = shuffled_folds(y, 3) + list(PredefinedSplit(np.arange(80) % 3 - 1).split())
    scaler = Normalizer() if n_empty else StandardScaler()

    problem = problem_of(X, y, splits, weights=weights)
    rows, scores = learner_for(problem, "knn").cross_predict(problem)
    scaled = scaler.fit_transform(X)
    expected = [plain_prediction(scaled, targets, weights, *split) for split in splits]
    first, second = (
        np.concatenate([test for _, test in part]) for part in (splits[:3], splits[3:])
    )
    order = np.concatenate([first.argsort(), len(first) + second.argsort()])
    assert (rows == np.concatenate([first, second])[order]).all()
    np.testing.assert_allclose(scores, np.concatenate(expected)[order], rtol=0, atol=1e-5)

    for train, test in splits[:3]:
        fitted = fit_learner(X[train], y[train], "knn", weights=weights[train])
        answers = reloaded(fitted, X).predict(X[test])
        expected = plain_prediction(
            scaler.fit(X[train]).transform(X), targets, weights, train, test
        )
        np.testing.assert_allclose(answers.scores, expected, rtol=0, atol=1e-5)
        decided = expected.argmax(axis=1) if task == "classes" else expected[:, 0]
        np.testing.assert_allclose(answers.predicted, decided, rtol=0, atol=1e-5)
