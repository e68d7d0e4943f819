import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold, ShuffleSplit, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    RobustScaler,
    StandardScaler,
)

from benchmarks.problems import build_objective, fit_learner, reloaded

THREE_FOLDS = KFold(3, shuffle=True, random_state=0)
MAE = "neg_mean_absolute_error"


def table(n_rows=60, n_columns=8):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    y = X[:, :3] @ [3, -2, 1] + rng.normal(size=n_rows) + 50
    return X * rng.uniform(0.2, 5, n_columns), y


def documents(n_terms):
    X = sparse.random_array((80, n_terms), density=0.03, format="csr", rng=0)
    return X, X @ np.random.default_rng(0).normal(size=n_terms) + 5


def weights_for(y):
    weights = np.random.default_rng(1).uniform(0.1, 3, len(y))
    return weights / weights.mean()


def assert_agrees(
    X, y, estimator, reference=None, cv=THREE_FOLDS, scoring="r2", weights=None, seen=None
):
    """On every column and on half of them. `seen` is X as the reference should get it."""
    splits, reference = list(cv.split(X)), reference or estimator
    objective = build_objective(X, y, splits, estimator, scoring, weights=weights)
    assert objective.path == "tuned ridge"
    masks = np.array([np.ones(X.shape[1], bool), np.arange(X.shape[1]) % 2 == 0])
    name = "ridge__sample_weight" if hasattr(reference, "steps") else "sample_weight"
    for mask, scores in zip(masks, objective.evaluate(masks).values[:, 0], strict=True):
        values, expected = (X if seen is None else seen)[:, mask], []
        for train, test in splits:
            fitting = {} if weights is None else {name: weights[train]}
            testing = {} if weights is None else {"sample_weight": weights[test]}
            model = reference.fit(values[train], y[train], **fitting)
            expected.append(get_scorer(scoring)(model, values[test], y[test], **testing))
        np.testing.assert_allclose(scores, expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("n_columns", [8, 100, 1500])
@pytest.mark.parametrize("scaler", [None, StandardScaler(), MinMaxScaler(), RobustScaler()])
@pytest.mark.parametrize("regressor", [Ridge(7), LinearRegression()])
def test_estimators_score_as_in_scikit_learn(regressor, scaler, n_columns):
    assert_agrees(*table(40, n_columns), make_pipeline(scaler, regressor))


@pytest.mark.parametrize("n_columns", [8, 100])
@pytest.mark.parametrize(
    "cv",
    [
        RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        ShuffleSplit(2, train_size=0.5, test_size=0.2, random_state=0),
        TimeSeriesSplit(3, gap=2),
        LeaveOneOut(),
    ],
)
@pytest.mark.parametrize("scoring", ["neg_mean_squared_error", MAE])
def test_any_folds_with_weights(scoring, cv, n_columns):
    X, y = table(20, n_columns)
    assert_agrees(X, y, Ridge(), cv=cv, scoring=scoring, weights=weights_for(y))


@pytest.mark.parametrize("regressor", [Ridge(7, solver="svd"), LinearRegression()])
def test_subsets_too_large_for_the_compiled_factorisation(regressor, monkeypatch):
    monkeypatch.setattr("swarm_ray.learners.ridge.solvers.MOST_COLUMNS", 2)
    X, y = table()
    X[:, 3], X[0, 5] = X[:, 1], 1e3
    estimator = make_pipeline(RobustScaler(), regressor)
    assert_agrees(X + 1e6, y, estimator, cv=TimeSeriesSplit(3))
    assert_agrees(X, y, Ridge(), weights=weights_for(y))


def test_a_long_table_needs_less_memory_than_its_values():
    X, y = table(20_000, 50)
    objective = build_objective(X, y, THREE_FOLDS.split(X), "ridge", memory_budget=X.nbytes // 2)
    assert objective.evaluate(np.ones((1, 50), bool)).folds.min() > 0.9


def test_the_name_standardises_the_columns():
    X, y = table(9000)
    seen = StandardScaler().fit_transform(X)
    assert_agrees(X, y, "ridge", Ridge(), weights=weights_for(y), seen=seen)


@pytest.mark.parametrize("regressor", [Ridge(), Ridge(1e-9, solver="svd"), LinearRegression()])
def test_collinear_constant_and_rare_columns(regressor):
    X, y = table()
    X[:, 4], X[:, 5], X[:, 7] = X[:, 0] + X[:, 2], 3.0, np.arange(len(y)) == 9
    X[9, 4] += 1  # collinear only in the fold that tests this row
    assert_agrees(X, y, regressor)


def test_large_offsets_and_outliers_cost_no_accuracy():
    X, y = table()
    assert_agrees(X + 1e8, y + 1e8, Ridge())
    X[0, :2], y[5] = 1e9, 1e12
    assert_agrees(X, y, Ridge(solver="svd"))


@pytest.mark.parametrize("n_terms", [30, 500])
def test_sparse_values(n_terms):
    X, y = documents(n_terms)
    exact, weights = Ridge(tol=1e-12), weights_for(y)
    assert_agrees(X, y, "ridge", make_pipeline(Normalizer(), exact), weights=weights)
    assert_agrees(X, y, make_pipeline(MaxAbsScaler(), exact), cv=TimeSeriesSplit(2), scoring=MAE)


def test_wide_data_stores_no_gram_matrix():
    X, y = table(20, 20_000)
    objective = build_objective(X, y, THREE_FOLDS.split(X), "ridge")
    assert len(pickle.dumps(objective)) < 2 * X.nbytes


@pytest.mark.parametrize(
    "estimator",
    [
        Ridge(fit_intercept=False),
        Ridge(positive=True),
        Ridge(solver="sag"),
        LinearRegression(positive=True),
    ],
)
def test_other_options_take_the_general_path(estimator):
    X, y = table()
    assert build_objective(X, y, THREE_FOLDS.split(X), estimator).path.startswith("scikit-learn")


@pytest.mark.parametrize("estimator", [Ridge(), LinearRegression()])
def test_a_sparse_solver_that_stops_early_takes_the_general_path(estimator):
    X, y = documents(30)
    assert "own solver" in build_objective(X, y, THREE_FOLDS.split(X), estimator).path


@pytest.mark.parametrize("data", [table(), table(30, 90), documents(30), documents(500)])
def test_a_saved_fit_predicts_as_scikit_learn(data):
    X, y = data
    scaler, weights = Normalizer() if sparse.issparse(X) else StandardScaler(), weights_for(y)
    reference = make_pipeline(scaler, Ridge(tol=1e-12)).fit(X, y, ridge__sample_weight=weights)
    fitted = reloaded(fit_learner(X, y, "ridge", weights=weights), X)
    np.testing.assert_allclose(fitted.predict(2 * X).predicted, reference.predict(2 * X), 1e-6)
