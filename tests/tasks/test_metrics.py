import re

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import average_precision_score, f1_score, get_scorer, make_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.problems import problem_of
from swarm_ray.errors import InputError
from swarm_ray.resampling.folds import stratified_folds
from swarm_ray.tasks import Classification, Prediction, Regression
from swarm_ray.tasks.classification import BATCHED_METRICS
from tests.learners.reference import (
    fold_scores,
    objective_for,
    random_masks,
    random_table,
    shuffled_folds,
)

TWO_CLASS = ("precision", "recall", "f1", "jaccard", "roc_auc", "average_precision")
pytestmark = pytest.mark.filterwarnings("ignore:::sklearn")


@pytest.mark.parametrize("name", BATCHED_METRICS)
def test_each_metric_is_scikit_learns(name):
    X, y = random_table(0, n_rows=150, n_columns=5, n_classes=2 if name in TWO_CLASS else 4)
    # Folds of a few rows lack classes, which the averages have to handle.
    splits = (
        stratified_folds(y, 3, 0)
        if re.search("auc|average|loss", name)
        else shuffled_folds(y, 25)[:4]
    )
    estimator, masks = KNeighborsClassifier(), random_masks(0, 5, 2)
    objective = objective_for(X, y, estimator, splits, name)
    assert objective.path == "tuned knn"
    expected = fold_scores(X, y, estimator, masks, splits, name)
    np.testing.assert_allclose(objective.evaluate(masks).folds, expected, atol=1e-12)

    estimator.fit(X[::2], y[::2])
    answer, task = (
        Prediction(estimator.predict(X), estimator.predict_proba(X)),
        problem_of(X, y).task,
    )
    for weights in None, np.random.default_rng(0).random(len(y)):
        if weights is None or "ovo" not in name:  # scikit-learn has no weighted one
            expected = get_scorer(name)(estimator, X, y, sample_weight=weights)
            assert task.score(name, y, answer, weights) == pytest.approx(expected)


@pytest.mark.parametrize(
    "name", ["r2", "neg_root_mean_squared_error", "neg_mean_absolute_error", "neg_max_error"]
)
def test_each_metric_of_a_numeric_target_is_scikit_learns(name):
    X, weights = random_table(0, n_rows=50)[0], np.random.default_rng(0).random(50)
    y, weights = X[:, 0] + X[:, 1] ** 2, None if "max" in name else weights
    model = LinearRegression().fit(X[:, :2], y)
    predicted = model.predict(X[:, :2])
    found = Regression().score(name, y, Prediction(predicted, predicted[:, None]), weights)
    options = {} if weights is None else {"sample_weight": weights}
    assert found == pytest.approx(get_scorer(name)(model, X[:, :2], y, **options))


def test_average_precision_is_about_the_positive_class_wherever_it_sorts():
    rng = np.random.default_rng(0)
    labels = np.where(rng.random(200) < 0.1, "fraud", "ok")
    fraud = rng.random(200) * np.where(labels == "fraud", 1, 0.6)
    task, y = Classification.of(labels)
    answer = Prediction(y, np.column_stack([fraud, 1 - fraud]))
    expected = average_precision_score(labels == "fraud", fraud)
    assert task.score("average_precision", y, answer) == pytest.approx(expected)


@pytest.mark.parametrize("unit", [1, 10])
def test_an_error_is_in_the_labels_own_values(unit):
    task, y = Classification.of((unit * np.array([3, 4, 8, 10])).astype(str))
    answer = Prediction(np.full(4, y[0]), np.zeros((4, 4)))
    assert task.score("neg_mean_absolute_error", y, answer) == -unit * (1 + 5 + 7) / 4


@pytest.mark.parametrize(("labels", "positive"), [((1, 2), 1), ((-1, 1), 1), (("a", "b"), "a")])
def test_f1_detects_the_positive_label_wherever_it_sorts(labels, positive):
    X, y = random_table(1, n_columns=3, n_classes=2)
    y, masks = np.array(labels)[y], np.ones((1, 3), bool)
    objective = objective_for(X, y, GaussianNB(), scoring="f1", positive=positive)
    scorer = make_scorer(f1_score, pos_label=positive)
    expected = fold_scores(X, y, GaussianNB(), masks, scoring=scorer)
    np.testing.assert_allclose(objective.evaluate(masks).folds, expected)


def test_class_weights_weigh_rows_in_the_smooth_criterion_only():
    X, y = random_table(2, n_columns=3, n_classes=3)
    weights, masks = np.array([1, 5, 0.5]), np.ones((1, 3), bool)

    def weighted_probability(estimator, X, y):
        return np.average(estimator.predict_proba(X)[np.arange(len(y)), y], weights=weights[y])

    scores = objective_for(X, y, GaussianNB(), class_weights=weights).evaluate(masks)
    expected = fold_scores(X, y, GaussianNB(), masks, scoring=weighted_probability)
    np.testing.assert_allclose(scores.smooth_folds, expected)
    np.testing.assert_allclose(scores.folds, fold_scores(X, y, GaussianNB(), masks))


@pytest.mark.parametrize(
    ("scoring", "labels", "message"),
    [
        ("f1", [0, 1, 2] * 10, "use f1_macro"),
        ("roc_auc", [0, 1, 2] * 10, "use roc_auc_ovr"),
        ("neg_mean_absolute_error", ["ham", "spam"] * 15, "labels are not numbers"),
        ("roc_auc", [0] * 28 + [1] * 2, "all of one class"),
        ("acuracy", [0, 1] * 15, "did you mean 'accuracy'"),
    ],
)
def test_a_metric_that_cannot_apply_is_refused(scoring, labels, message):
    with pytest.raises(InputError, match=message):
        objective_for(np.eye(30), np.array(labels), "knn", scoring=scoring)
