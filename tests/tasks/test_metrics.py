import numpy as np
import pytest
from sklearn.metrics import f1_score, get_scorer, make_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from swarm_ray.errors import InputError
from swarm_ray.resampling.folds import stratified_folds
from swarm_ray.tasks.metrics import TUNED_METRICS, score_predictions
from tests.learners.reference import (
    fold_scores,
    objective_for,
    random_masks,
    random_table,
    shuffled_folds,
)

TWO_CLASS = ("precision", "recall", "f1", "jaccard", "roc_auc")
pytestmark = pytest.mark.filterwarnings("ignore:::sklearn")


@pytest.mark.parametrize("name", TUNED_METRICS)
def test_each_metric_is_scikit_learns(name):
    X, y = random_table(0, n_rows=150, n_columns=5, n_classes=2 if name in TWO_CLASS else 4)
    # Folds of a few rows lack classes, which the averages have to handle.
    splits = stratified_folds(y, 3, 0) if "auc" in name else shuffled_folds(y, 25)[:4]
    estimator, masks = KNeighborsClassifier(), random_masks(0, 5, 2)
    objective = objective_for(X, y, estimator, splits, name)
    assert objective.path == "tuned knn"
    expected = fold_scores(X, y, estimator, masks, splits, name)
    np.testing.assert_allclose(objective.evaluate(masks).folds, expected, atol=1e-12)

    estimator.fit(X[::2], y[::2])
    found = score_predictions(name, y, estimator.predict(X), estimator.predict_proba(X))
    assert found == pytest.approx(get_scorer(name)(estimator, X, y))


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
        ("recall", ["ham", "spam"] * 15, "pos_label"),
        ("roc_auc", [0] * 28 + [1] * 2, "all of one class"),
        ("acuracy", [0, 1] * 15, "did you mean 'accuracy'"),
    ],
)
def test_a_metric_that_cannot_apply_is_refused(scoring, labels, message):
    with pytest.raises(InputError, match=message):
        objective_for(np.eye(30), np.array(labels), "knn", scoring=scoring)
