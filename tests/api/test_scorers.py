"""Scorers and folds that users bring."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import get_scorer, log_loss, make_scorer
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import resample

from swarm_ray import Evaluator, SwarmSelector, select
from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.learners import make_learner
from swarm_ray.learners.callable_scorer import score_model
from swarm_ray.learners.problem import Problem
from swarm_ray.resampling import Resampling
from swarm_ray.resampling.samples import training_sample
from swarm_ray.tasks import Classification, Target

X, Y = make_classification(
    150, 5, n_informative=2, n_redundant=0, class_sep=2, shuffle=False, random_state=1
)
Y = np.where(X[:, 0] + X[:, 2] > 0, 7, 3)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(Y))
MASK = np.array([True, False, False, True, False])


def share_right(estimator, X, y):
    return np.mean(estimator.predict(X) == y)


def bootstraps():
    rows = np.arange(len(Y))
    drawn = (resample(rows, random_state=seed) for seed in range(3))
    return [(train, np.setdiff1d(rows, train)) for train in drawn]


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    "options",
    [{"scoring": share_right}, {"scoring": get_scorer("roc_auc")}, {"cv": bootstraps()}],
    ids=["function", "scorer", "bootstrap"],
)
def test_the_default_model_takes_any_scorer_and_folds(options, weights):
    selector = SwarmSelector(max_features=2, n_jobs=1, **options).fit(X, Y, sample_weight=weights)
    assert selector.get_support(indices=True).tolist() == [0, 2]
    assert selector.best_score_ > 0.9
    with Evaluator(X, Y, "auto", sample_weight=weights, **{"cv": 2} | options) as evaluator:
        assert evaluator.evaluate(selector.support_) > 0.85


def test_a_scorer_may_ask_for_probabilities_though_a_baseline_has_none():
    options = {"estimator": "nb", "assess": "holdout", "min_features": 2, "max_features": 2}
    named, own = (
        select(X, Y, scoring=scoring, **options).result["held_out"]["score"]
        for scoring in ("neg_log_loss", get_scorer("neg_log_loss"))
    )
    assert own == pytest.approx(named)


def test_the_default_model_takes_a_scorer_of_numbers():
    selector = SwarmSelector(max_features=2, n_jobs=1, scoring=get_scorer("r2"))
    assert selector.fit(X, X[:, 1] - X[:, 4]).get_support(indices=True).tolist() == [1, 4]


@pytest.mark.parametrize("scorer", [share_right, make_scorer(lambda y, own: np.mean(y == own))])
def test_a_scorer_that_takes_no_weights_counts_rows_alike(scorer):
    weighted = {"sample_weight": WEIGHTS}
    expected = cross_val_score(GaussianNB(), X[:, MASK], Y, cv=3, params=weighted)
    with Evaluator(X, Y, GaussianNB(), 3, scorer, **weighted) as evaluator:
        np.testing.assert_allclose(evaluator.evaluate_folds(MASK)[0], expected)


def test_a_named_scorer_that_takes_no_weights_counts_rows_alike():
    scoring, weighted = "adjusted_rand_score", {"sample_weight": WEIGHTS}
    expected = cross_val_score(GaussianNB(), X[:, MASK], Y, cv=3, scoring=scoring, params=weighted)
    with Evaluator(X, Y, GaussianNB(), 3, scoring, **weighted) as evaluator:
        np.testing.assert_allclose(evaluator.evaluate_folds(MASK)[0], expected)


def test_a_scorer_sees_numbers_that_were_read_as_text_in_their_own_order():
    labels = np.array([2, 10, 1])[np.digitize(X[:, 0], [-1, 1])]
    names, y = np.unique(labels.astype(str), return_inverse=True)
    task = Classification(names, dtype="int64")
    model = make_learner("nb", task, sparse=False).train(
        Problem(FeatureMatrix(X), Target(task, y), [])
    )
    expected = log_loss(labels, GaussianNB().fit(X, labels).predict_proba(X), sample_weight=WEIGHTS)
    score = score_model(get_scorer("neg_log_loss"), model, X, Target(task, y, WEIGHTS))
    assert score == pytest.approx(-expected, rel=1e-3)


def test_a_scorer_reads_the_held_out_rows_as_the_frame_that_the_search_gave_it():
    prices = {"a": 0.01, "b": 0.02, "c": 0.03}

    def share_right_less_price(estimator, rows, y):
        return share_right(estimator, rows, y) - sum(map(prices.get, rows.columns))

    frame = pd.DataFrame(X[:, :3], columns=list(prices))
    train, test = (frame[:100], Y[:100]), (frame[100:], Y[100:])
    run = select(*train, test=test, estimator=GaussianNB(), scoring=share_right_less_price, folds=2)
    expected = share_right(run, *test) - sum(map(prices.get, run.selected))
    assert run.result["held_out"]["score"] == pytest.approx(expected)


@pytest.mark.parametrize("is_scorer", [True, False])
@pytest.mark.parametrize("limit", [{"max_rows": 3000}, {"time_limit": 0.01}])
def test_what_takes_no_weights_gets_each_class_in_its_true_share(is_scorer, limit):
    rng, shares = np.random.default_rng(0), []
    frame = pd.DataFrame(rng.normal(size=(20_000, 2)), columns=["a", "b"])
    frame["y"] = (rng.logistic(size=len(frame)) < frame.a - 4.3) * 1

    def scorer(estimator, X, y):
        shares.append(y.mean())
        return share_right(estimator, X, y)

    class Unweighted(LinearDiscriminantAnalysis):
        def fit(self, X, y):
            shares.append(y.mean())
            return super().fit(X, y)

    own = {"estimator": "nb", "scoring": scorer} if is_scorer else {"estimator": Unweighted()}
    select(frame, target="y", n_jobs=1, folds=2, assess="none", **own, **limit)
    assert np.median(shares) == pytest.approx(frame.y.mean(), rel=0.5)


def test_a_plain_sample_keeps_a_few_rows_of_every_class():
    classes = (np.arange(10_000) < 20) * 1
    plain = Resampling("shuffled", "", classes, np.arange(10_000), takes_weights=False)
    assert classes[training_sample(plain, classes, None, 200, seed=0).rows].sum() == 5


@pytest.mark.parametrize("is_scorer", [True, False])
def test_a_kept_column_is_in_every_subset_that_the_users_code_gets(is_scorer):
    frame, seen = pd.DataFrame(X, columns=list("abcde")), []

    def scorer(estimator, X, y):
        seen.append(len(X["e"]) == len(y))
        return share_right(estimator, X, y)

    class Tree(DecisionTreeClassifier):
        def fit(self, X, y):
            seen.append("e" in X)
            return super().fit(X, y)

    own = {"estimator": GaussianNB(), "scoring": scorer} if is_scorer else {"estimator": Tree()}
    run = select(frame, Y, keep=["e"], n_jobs=1, folds=2, assess="holdout", **own)
    assert len(run.selected) > 1 and set(seen) == {True}
