"""Estimators that users bring, with their constraints and categories."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lightgbm import LGBMRegressor
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
    VotingRegressor,
)
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from swarm_ray import Evaluator, SwarmSelector
from swarm_ray.errors import InputError

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(200, 4)), columns=list("abcd")).assign(
    c=RNG.integers(5, size=200)
)
Y = np.sin(3 * X["b"]) + X["c"] % 2 * X["d"]
MASK = np.array([False, True, True, True])


def lightgbm(**options):
    return LGBMRegressor(n_estimators=10, verbose=-1, **options)


def xgboost(**options):
    return pytest.importorskip("xgboost").XGBRegressor(n_estimators=10, **options)


def catboost(**options):
    own = {"iterations": 10, "verbose": 0, "allow_writing_files": False}
    return pytest.importorskip("catboost").CatBoostRegressor(**own, **options)


def histograms(**options):
    return HistGradientBoostingRegressor(max_iter=10, **options)


def forest(**options):
    return RandomForestRegressor(5, random_state=0, **options)


def scaled(**options):
    return make_pipeline(StandardScaler(), lightgbm(**options))


def voting(**options):
    return VotingRegressor([("trees", lightgbm(**options)), ("line", Ridge())])


def reordered(**options):
    first = make_column_transformer((OneHotEncoder(), ["c"]), remainder="passthrough")
    return make_pipeline(first, lightgbm(**options))


def transformed(columns):
    first = make_column_transformer((OneHotEncoder(), ["c"]), (StandardScaler(), columns))
    return make_pipeline(first, Ridge())


@pytest.mark.filterwarnings("ignore:categorical_feature keyword", "ignore:X does not have valid")
@pytest.mark.parametrize(
    ("make", "parameter", "for_all", "for_subset"),
    [
        (lightgbm, "monotone_constraints", [1, -1, 0, 0], [-1, 0, 0]),
        (lightgbm, "monotone_constraints", "1,-1,0,0", [-1, 0, 0]),
        (lightgbm, "interaction_constraints", [[0], [1, 2], [3]], [[0, 1], [2]]),
        (lightgbm, "categorical_feature", "name:c", [1]),
        (scaled, "monotone_constraints", [1, -1, 0, 0], [-1, 0, 0]),
        (voting, "monotone_constraints", [1, -1, 0, 0], [-1, 0, 0]),
        (reordered, "monotone_constraints", [0] * 5 + [1, -1, 0], [0] * 5 + [-1, 0]),
        (xgboost, "monotone_constraints", {"a": 1, "b": -1}, {"b": -1}),
        (xgboost, "monotone_constraints", "(1,-1,0,0)", "(-1,0,0)"),
        (xgboost, "interaction_constraints", [["a", "d"], ["b", "c"]], [["d"], ["b", "c"]]),
        (xgboost, "feature_types", ["q", "q", "c", "q"], ["q", "c", "q"]),
        (catboost, "cat_features", [2], ("c",)),
        (catboost, "monotone_constraints", "a:1,1:-1", "(-1,0,0)"),
        (histograms, "monotonic_cst", {"a": 1, "b": -1}, {"b": -1}),
        (histograms, "categorical_features", [False, False, True, False], ["c"]),
        (histograms, "interaction_cst", [{0, 3}, {1, 2}], [{2}, {0, 1}]),
        (forest, "monotonic_cst", np.array([1, -1, 0, 0]), [-1, 0, 0]),
        (transformed, "columns", ["a", "d"], ["d"]),
        (transformed, "columns", [0, -1], ["d"]),
        (transformed, "columns", slice("a", "b"), ["b"]),
    ],
)
def test_parameters_by_column_follow_the_subset(make, parameter, for_all, for_subset):
    expected = cross_val_score(make(**{parameter: for_subset}), X.loc[:, MASK], Y, cv=2)
    with Evaluator(X, Y, make(**{parameter: for_all}), cv=2) as evaluator:
        np.testing.assert_allclose(evaluator.evaluate_folds(MASK)[0], expected, rtol=1e-5)


@pytest.mark.parametrize("wrap", [lambda model: model, TransformedTargetRegressor])
def test_a_subset_that_a_pipeline_drops_scores_as_a_guess(wrap):
    with Evaluator(X, Y, wrap(transformed(["d"])), cv=2) as evaluator:
        assert -0.1 < evaluator.evaluate([True, True, False, False]) <= 0


def test_constraints_hold_in_the_ranking_and_the_search():
    y = X["a"] + X["b"] - X["d"]
    selector = SwarmSelector(
        lightgbm(monotone_constraints=[-1, 1, 0, -1]), max_features=2, n_jobs=1
    )
    assert selector.fit(X.to_numpy(), y).get_support(indices=True).tolist() == [1, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone_constraints": [1, 0]}, "has 2 values for 4 columns"),
        ({"monotone_constraints": [2, 0, 0, 0]}, "only -1, 0 and 1"),
        ({"monotone_constraints": [0, 0, 1, 0]}, "must be 0 for 'c'"),
        ({"interaction_constraints": [[0, 9]]}, "names 9"),
        ({"interaction_constraints": 3}, "cannot be 3"),
    ],
)
def test_bad_constraints_are_refused_before_lightgbm_sees_them(options, message):
    with pytest.raises(InputError, match=message):
        SwarmSelector(lightgbm(**options)).fit(X.astype({"c": "category"}), Y)


@pytest.mark.parametrize(
    ("make", "key", "given", "expected"),
    [
        (lightgbm, "n_jobs", None, 1),
        (lightgbm, "n_jobs", 2, 2),
        (catboost, "thread_count", None, 1),
    ],
)
def test_an_unset_number_of_threads_is_one(make, key, given, expected):
    def threads(estimator, X, y):
        return estimator[-1].get_params()[key]

    with Evaluator(X, Y, make_pipeline(make(**{key: given})), 2, threads) as evaluator:
        assert evaluator.evaluate(MASK) == expected


@pytest.mark.parametrize(
    "make",
    [
        lambda: AdaBoostClassifier(LogisticRegression(), n_estimators=5),
        lambda: SVC(decision_function_shape="ovo", kernel="poly", degree=1),
        lambda: pytest.importorskip("xgboost").XGBClassifier(booster="gblinear", n_estimators=20),
    ],
)
def test_estimators_without_importances_or_a_margin_for_each_class_run(make):
    y = np.digitize(X["b"], [-0.7, 0, 0.7])
    selector = SwarmSelector(make(), max_features=1, cv=2, scoring="top_k_accuracy", n_jobs=1)
    assert selector.fit(X, y).get_feature_names_out().tolist() == ["b"]


@pytest.mark.parametrize("make", [lightgbm, xgboost])
def test_early_stopping_is_refused_with_what_to_change(make):
    with pytest.raises(InputError, match="remove early_stopping_rounds"):
        SwarmSelector(make(early_stopping_rounds=3), n_jobs=1).fit(X, Y)


@pytest.mark.parametrize("estimator", ["ridge", forest()])
@pytest.mark.parametrize("make", [pa.table, lambda X: pl.DataFrame(X).cast({"c": pl.Int128})])
def test_arrow_tables_and_wide_integers_stay_as_they_are(make, estimator):
    table = make(X)
    selector = SwarmSelector(estimator, max_features=2, cv=2, n_jobs=1).fit(table, X["a"] + X["c"])
    assert selector.transform(table).equals(table.select(["a", "c"]))
