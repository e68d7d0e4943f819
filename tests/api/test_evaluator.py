import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_wine
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, StratifiedGroupKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier

from swarm_ray import Evaluator
from swarm_ray.config.engine import for_n_jobs
from swarm_ray.errors import InputError, RunError
from tests.learners.reference import random_corpus, random_masks, random_table

X, Y = load_wine(return_X_y=True)
MASKS = random_masks(0, 13)


def expected(estimator, X=X, y=Y, masks=MASKS, cv=10, **options):
    columns = getattr(X, "iloc", X)
    return [cross_val_score(estimator, columns[:, m], y, cv=cv, **options).mean() for m in masks]


@pytest.mark.parametrize(
    ("estimator", "path"),
    [
        (KNeighborsClassifier(), "tuned knn"),
        (make_pipeline(StandardScaler(), KNeighborsClassifier()), "tuned knn"),
        (make_pipeline(StandardScaler(), SVC(C=10)), "tuned svm"),
        (GaussianNB(), "tuned nb"),
        (DecisionTreeClassifier(random_state=0), "scikit-learn"),
    ],
)
def test_scores_are_those_of_cross_val_score(estimator, path):
    with Evaluator(X, Y, estimator) as evaluator:
        assert evaluator.path.startswith(path)
        np.testing.assert_allclose(evaluator.evaluate(MASKS), expected(estimator))


def test_data_frames_lists_and_text_labels_stay_tuned():
    polars = pytest.importorskip("polars")
    labels, scores = np.array(["c", "a", "b"])[Y], expected(GaussianNB())
    for values in pd.DataFrame(X), polars.DataFrame(X), X.tolist(), np.asfortranarray(X):
        with Evaluator(values, pd.Series(labels), GaussianNB()) as evaluator:
            assert evaluator.path == "tuned nb"
            np.testing.assert_allclose(evaluator.evaluate(MASKS), scores)


@pytest.mark.parametrize("estimator", [MultinomialNB(), DecisionTreeClassifier(random_state=0)])
def test_every_sparse_format(estimator):
    corpus, y = random_corpus(0, n_rows=60, n_classes=2)
    masks = random_masks(0, corpus.shape[1], 1)
    wide = corpus.copy()
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    scores = expected(estimator, corpus, y, masks, cv=3)
    for values in wide, corpus.tocoo(), corpus.todok(), sparse.csc_matrix(corpus):
        with Evaluator(values, y, estimator, cv=3) as evaluator:
            np.testing.assert_allclose(evaluator.evaluate(masks), scores)


def test_missing_values_reach_an_imputer():
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
    pipeline = make_pipeline(SimpleImputer(), GaussianNB())
    with Evaluator(gappy, Y, pipeline, cv=3) as evaluator:
        np.testing.assert_allclose(evaluator.evaluate(MASKS), expected(pipeline, gappy, cv=3))


def test_a_pipeline_picks_a_frames_columns_by_type():
    frame = pd.DataFrame({"a": X[:, 0], "kind": np.array(["x", "y", "x"])[Y], "b": X[:, 1]})
    text = (OneHotEncoder(), make_column_selector(dtype_exclude="number"))
    pipeline = make_pipeline(make_column_transformer(text, remainder="passthrough"), GaussianNB())
    masks = np.array([[1, 1, 0], [1, 0, 1]], bool)
    with Evaluator(frame, Y, pipeline, cv=3) as evaluator:
        np.testing.assert_allclose(
            evaluator.evaluate(masks), expected(pipeline, frame, Y, masks, 3)
        )


def test_cv_may_be_a_generator_and_scoring_any_scorer():
    folds = KFold(4, shuffle=True, random_state=0)
    with Evaluator(X, Y, GaussianNB(), folds.split(X), "neg_log_loss") as evaluator:
        scores = expected(GaussianNB(), cv=folds, scoring="neg_log_loss")
        np.testing.assert_allclose(evaluator.evaluate(MASKS), scores)
        assert evaluator.evaluate_folds(MASKS).shape == (3, 4)


def test_groups_stay_whole_under_an_integer_cv():
    groups = np.arange(len(Y)) // 4
    scores = expected(GaussianNB(), cv=StratifiedGroupKFold(5), groups=groups)
    with Evaluator(X, Y, GaussianNB(), cv=5, groups=groups) as evaluator:
        np.testing.assert_allclose(evaluator.evaluate(MASKS), scores)


def test_masks_may_be_one_row_ones_and_zeros_empty_or_none():
    with Evaluator(X, Y) as evaluator:
        scores = evaluator.evaluate(MASKS)
        assert evaluator.evaluate(MASKS[1]) == scores[1]
        assert (evaluator.evaluate(MASKS.astype(int).tolist()) == scores).all()
        assert np.isnan(evaluator.evaluate(np.zeros((1, 13), bool))).all()
        assert evaluator.evaluate([]).shape == (0,)
        with pytest.raises(InputError, match=r"\(any, 13\)"):
            evaluator.evaluate(MASKS[:, 1:])
        with pytest.raises(InputError, match="True and False"):
            evaluator.evaluate(MASKS * 0.7)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": X[:, 0]}, "rows and columns"),
        ({"y": Y[1:]}, "each of 178 rows"),
        ({"y": X[:, 0], "estimator": "svm"}, "continuous"),
        ({"y": np.zeros(178)}, "only one class"),
        ({"y": [None, *map(str, Y[1:])]}, "missing labels|unknown"),
        ({"cv": 500}, "cannot split"),
        ({"cv": 0, "groups": np.arange(178)}, "cannot split"),
        ({"estimator": KNeighborsClassifier(algorithm="quick")}, "'algorithm' parameter"),
        ({"estimator": KNeighborsClassifier(algorithm="kd_tree", metric="cosine")}, "not valid"),
        ({"estimator": SVC(cache_size=-1)}, "'cache_size' parameter"),
        ({"estimator": SVR(), "task": "classification"}, "is for regression"),
        ({"n_jobs": 0}, "workers|n_jobs"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        Evaluator(**{"X": X, "y": Y, **arguments})


def test_an_estimator_that_raises_is_an_error_and_not_a_score():
    with Evaluator(-X, Y, MultinomialNB()) as evaluator, pytest.raises(RunError, match="Negative"):
        evaluator.evaluate(MASKS)


def test_a_million_sparse_features():
    corpus, y = random_corpus(1)
    spread = sparse.csr_array((corpus.data, corpus.indices * 3000, corpus.indptr), (200, 10**6))
    masks = random_masks(1, 10**6, 2)
    with Evaluator(spread, y, cv=3) as wide, Evaluator(corpus, y, cv=3) as narrow:
        assert (wide.evaluate(masks) == narrow.evaluate(masks[:, :900_000:3000])).all()


def test_optuna_finds_the_informative_features():
    optuna = pytest.importorskip("optuna")
    values, y = random_table(0, n_rows=200, n_columns=6, n_classes=2)
    values[:, :2] = values[:, :2] * 0.1 + np.column_stack(
        [np.arange(200) % 2, np.arange(200) // 100]
    )
    y = np.arange(200) % 2 ^ np.arange(200) // 100
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    with Evaluator(values, y, cv=KFold(5, shuffle=True, random_state=0)) as evaluator:
        for _ in range(4):
            trials = [study.ask() for _ in range(10)]
            masks = [[t.suggest_categorical(str(i), [0, 1]) for i in range(6)] for t in trials]
            for trial, score in zip(trials, evaluator.evaluate(masks), strict=True):
                study.tell(trial, np.nan_to_num(score))
    assert study.best_value == 1 and study.best_params["0"] and study.best_params["1"]


@pytest.mark.ray
def test_workers_give_the_same_scores_and_take_a_scorer_defined_here():
    def recall_of_last(estimator, X, y):
        return (estimator.predict(X[y == 2]) == 2).mean()

    with Evaluator(X, Y) as inline, Evaluator(X, Y, n_jobs=2) as tuned:
        assert (tuned.evaluate(MASKS) == inline.evaluate(MASKS)).all()
        with Evaluator(X, Y, GaussianNB(), scoring=recall_of_last, n_jobs=2) as general:
            scores = expected(GaussianNB(), scoring=recall_of_last)
            np.testing.assert_allclose(general.evaluate(MASKS), scores)


@pytest.mark.parametrize("n_jobs", [-2, -1000])
def test_negative_n_jobs_count_back_from_all_cpus(n_jobs):
    assert for_n_jobs(n_jobs, None)["workers"] == max(joblib.cpu_count() + 1 + n_jobs, 1)
