import pickle

import numpy as np
import pytest
from sklearn import model_selection
from sklearn.decomposition import PCA
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from benchmarks.problems import build_objective
from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.errors import InputError
from swarm_ray.learners import compiled
from tests.learners.reference import (
    assert_tuned_and_equal,
    fold_scores,
    objective_for,
    random_corpus,
    random_masks,
    random_table,
    shuffled_folds,
)


@pytest.mark.parametrize(
    "splitter",
    [
        model_selection.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0),
        model_selection.GroupKFold(3),
        model_selection.ShuffleSplit(3, test_size=0.2, train_size=0.5, random_state=0),
        model_selection.TimeSeriesSplit(3, gap=2),
        model_selection.LeavePGroupsOut(2),
    ],
    ids=lambda splitter: type(splitter).__name__,
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_any_splitter_stays_tuned(splitter):
    for (X, y), bayes in (
        (random_table(0, 90), GaussianNB()),
        (random_corpus(0, 90), MultinomialNB()),
    ):
        splits = list(splitter.split(X, y, np.arange(90) % 4))
        for estimator in KNeighborsClassifier(), bayes:
            assert_tuned_and_equal(X, y, estimator, random_masks(0, X.shape[1], 1), splits)


def test_leave_one_out():
    X, y = random_table(1, n_rows=20, n_columns=3)
    splits = list(model_selection.LeaveOneOut().split(X))
    assert_tuned_and_equal(X, y, KNeighborsClassifier(3), np.ones((1, 3), bool), splits)


class Contrarian(KNeighborsClassifier):
    def predict(self, X):
        return 1 - super().predict(X)


@pytest.mark.parametrize(
    ("estimator", "reason"),
    [
        (DecisionTreeClassifier(random_state=0), "DecisionTreeClassifier"),
        (Contrarian(), "Contrarian"),
        (KNeighborsClassifier(p=3), "p=3"),
        (KNeighborsClassifier(metric="chebyshev"), "chebyshev"),
        (KNeighborsClassifier(weights=np.exp), "weights"),
        (KNeighborsClassifier(metric_params={"w": np.arange(1.0, 5)}), "metric_params"),
        (GaussianNB(priors=[0.99, 0.01]), "priors"),
        (make_pipeline(PCA(2), KNeighborsClassifier()), "PCA"),
        (make_pipeline(MinMaxScaler(clip=True), KNeighborsClassifier()), "clip"),
        (make_pipeline(StandardScaler(), MinMaxScaler(), GaussianNB()), "MinMaxScaler"),
    ],
)
def test_an_option_without_a_tuned_path_runs_in_scikit_learn_and_says_why(estimator, reason):
    X, y = random_table(2, n_rows=60, n_columns=4, n_classes=2)
    objective, masks = objective_for(X, y, estimator), np.ones((1, 4), bool)
    assert objective.path.startswith("scikit-learn: ") and reason in objective.path
    assert not objective.releases_gil
    scores = objective.evaluate(masks)
    assert (scores.folds == fold_scores(X, y, estimator, masks)).all()
    assert (scores.smooth_folds == scores.folds).all() == ("Tree" not in reason)


def test_a_bootstrap_runs_in_scikit_learn():
    X, y = random_table(3, n_rows=60, n_columns=4)
    splits, masks = [(np.arange(80) % 50, np.arange(50, 60))], np.ones((1, 4), bool)
    objective = objective_for(X, y, GaussianNB(), splits)
    assert "twice" in objective.path
    assert objective.evaluate(masks).folds == fold_scores(X, y, GaussianNB(), masks, splits)


def test_class_weights_are_keyed_by_the_users_labels():
    X, y = random_table(4, n_rows=80, n_columns=3, n_classes=2)
    y, masks = np.array([5, 0])[y], np.ones((1, 3), bool)
    estimator = SVC(gamma=0.3, class_weight={0: 0.05})
    objective = objective_for(X, y, estimator)
    assert objective.path == "tuned svm"
    np.testing.assert_allclose(objective.evaluate(masks).folds, fold_scores(X, y, estimator, masks))


def test_a_name_standardises_once_and_gives_a_wide_feature_a_variance_of_one():
    X, y = random_table(5, n_columns=5)
    X *= [1e3, 1, 2, 3, 1e-3]
    spread = X.std(axis=0)
    spread[1:4] *= np.sqrt(3)
    matrix = FeatureMatrix(X, np.array([0, 1, 1, 1, 2]))
    masks = np.array([[1, 1, 1], [0, 1, 1]], bool)
    objective = build_objective(matrix, y, shuffled_folds(y), "knn")
    expected = fold_scores(X / spread, y, KNeighborsClassifier(), matrix.column_mask(masks))
    np.testing.assert_allclose(objective.evaluate(masks).folds, expected)


@pytest.mark.parametrize("name", ["knn", "nb"])
@pytest.mark.parametrize("make", [random_table, random_corpus])
def test_a_name_means_the_same_under_a_scorer_of_the_users_own(name, make):
    X, y = make(6)
    masks = random_masks(6, X.shape[1], 2)
    general = objective_for(X, y, name, scoring=lambda model, X, y: model.score(X, y))
    assert general.path.startswith("scikit-learn")
    expected = objective_for(X, y, name).evaluate(masks).folds
    np.testing.assert_allclose(general.evaluate(masks).folds, expected)


def test_empty_masks_score_nan_and_a_long_batch_is_scored_in_parts(monkeypatch):
    X, y = random_table(7, n_columns=6)
    objective, masks = objective_for(X, y, "knn"), random_masks(7, 6, 5)
    masks[2] = False
    whole = objective.evaluate(masks)
    assert np.isnan(whole.score).tolist() == [False, False, True, False, False]
    monkeypatch.setattr(compiled, "PREDICTION_BYTES", 1)
    np.testing.assert_array_equal(objective.evaluate(masks).values, whole.values)


@pytest.mark.parametrize("name", ["knn", "nb"])
@pytest.mark.parametrize("make", [random_table, random_corpus])
def test_a_worker_scores_from_read_only_buffers(name, make):
    X, y = make(8)
    objective, masks = objective_for(X, y, name), random_masks(8, X.shape[1])
    buffers = []
    head = pickle.dumps(objective, 5, buffer_callback=buffers.append)
    assert len(head) < 4000  # the arrays travel beside it, to be shared
    copy = pickle.loads(head, buffers=[bytes(buffer.raw()) for buffer in buffers])
    assert (copy.evaluate(masks).values == objective.evaluate(masks).values).all()


def test_a_job_that_cannot_fit_is_refused_with_the_figure():
    X, y = random_table(9)
    with pytest.raises(InputError, match=r"needs \d+ MiB, and a worker has 1 MiB; raise"):
        objective_for(X, y, "knn", memory_budget=1 << 20)


def test_a_name_refuses_values_that_it_would_misread():
    X, y = random_corpus(10)
    for values, message in (X * 1e200, "too large"), (X.toarray() * 1j, "complex"):
        with pytest.raises(InputError, match=message):
            objective_for(values, y, "knn")


@pytest.mark.parametrize(
    ("estimator", "message"),
    [("kn", "did you mean 'knn'"), ("knn", "infinite")],
)
def test_a_bad_estimator_is_refused(estimator, message):
    X, y = random_table(10)
    X[3, 1] = np.inf
    with pytest.raises(InputError, match=message):
        objective_for(X, y, estimator)
