import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, Normalizer, StandardScaler

from benchmarks.problems import fit_learner
from tests.learners.reference import (
    assert_tuned_and_equal,
    fold_scores,
    objective_for,
    random_corpus,
    random_masks,
    random_table,
    shuffled_folds,
)


@pytest.mark.parametrize("seed", range(6))
def test_gaussian_on_any_shape(seed):
    X, y = random_table(seed, n_columns=(1, 7, 600)[seed % 3])
    X *= np.logspace(-3, 3, X.shape[1])
    estimator = GaussianNB(var_smoothing=(1e-9, 1e-2)[seed % 2])
    assert_tuned_and_equal(X, y, estimator, random_masks(seed, X.shape[1], 2), tolerance=1e-9)


def test_gaussian_with_offset_and_constant_columns_and_a_class_of_one_row():
    X, y = random_table(0, n_columns=4, n_classes=2)
    X[:, 0] += 1e9
    X[:, 1] = 3
    y[5] = 2
    assert_tuned_and_equal(X, y, GaussianNB(), np.array([[1, 1, 1, 1], [1, 1, 0, 0]], bool))


def test_gaussian_after_a_scaler():
    X, y = random_table(1, n_columns=6)
    pipeline = make_pipeline(StandardScaler(), GaussianNB(var_smoothing=0.1))
    assert_tuned_and_equal(X * np.logspace(-3, 3, 6), y, pipeline, random_masks(1, 6))


def test_the_name_predicts_the_commonest_class_from_a_constant_column():
    y = np.arange(100) % 10 > 1
    scores = objective_for(np.ones((100, 1)), y, "nb").evaluate(np.ones((1, 1), bool))
    assert scores.score == pytest.approx(0.8)


@pytest.mark.parametrize("seed", range(6))
def test_multinomial_on_any_shape(seed):
    X, y = random_corpus(seed, n_classes=(2, 8, 11)[seed % 3], length=(1, 5)[seed % 2])
    estimator = MultinomialNB(alpha=(1.0, 1e-3)[seed // 3])
    X = X.toarray() if seed == 5 else X
    assert_tuned_and_equal(X, y, estimator, random_masks(seed, X.shape[1], 2), tolerance=1e-9)


@pytest.mark.parametrize("scaler", [MaxAbsScaler(), StandardScaler(with_mean=False)])
def test_multinomial_after_a_scaler(scaler):
    X, y = random_corpus(1)
    splits = shuffled_folds(y, 3) + shuffled_folds(y, 4)[:2]
    pipeline = make_pipeline(scaler, MultinomialNB())
    assert_tuned_and_equal(X, y, pipeline, random_masks(1, X.shape[1], 1), splits, 1e-9)


@pytest.mark.parametrize("signed", [False, True])
def test_the_name_normalises_rows_after_masking_and_counts_negative_values_apart(signed):
    X, y = random_corpus(2, length=6)
    counts, masks = X, random_masks(2, X.shape[1], 2)
    wide_masks = masks
    if signed:
        X.data[X.indices == 0] *= np.resize([1, -1], (X.indices == 0).sum())
        counts = sparse.hstack([X.maximum(0), (-X[:, [0]]).maximum(0)], "csr")
        masks[:, 0] = True, False
        wide_masks = np.hstack([masks, masks[:, [0]]])
    expected = fold_scores(
        counts, y, make_pipeline(Normalizer(), MultinomialNB(alpha=0.1)), wide_masks
    )
    np.testing.assert_allclose(objective_for(X, y, "nb").evaluate(masks).folds, expected)


@pytest.mark.parametrize("make", [random_table, random_corpus])
def test_a_score_does_not_depend_on_its_batch(make):
    X, y = make(3)
    objective = objective_for(X, y, "nb", scoring="roc_auc_ovr")
    masks = random_masks(3, X.shape[1], 70)
    alone = np.concatenate([objective.evaluate(mask[None]).values for mask in masks])
    assert (objective.evaluate(masks).values == alone).all()


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize(
    ("make", "bayes"),
    [(random_table, GaussianNB(var_smoothing=0.1)), (random_corpus, MultinomialNB())],
)
def test_weights_reach_the_folds_fits(make, bayes, scaled):
    X, y = make(4)
    weights = np.random.default_rng(0).lognormal(size=len(y))
    pipeline = Pipeline([("scale", MaxAbsScaler() if scaled else None), ("bayes", bayes)])
    objective = objective_for(X, y, pipeline, scoring="neg_log_loss", weights=weights)
    expected = []
    for train, test in shuffled_folds(y):
        pipeline.fit(X[train], y[train], bayes__sample_weight=weights[train])
        found = pipeline.predict_proba(X[test])
        expected.append(-log_loss(y[test], found, sample_weight=weights[test], labels=np.unique(y)))
    assert objective.path == "tuned nb"
    np.testing.assert_allclose(
        objective.evaluate(np.ones((1, X.shape[1]), bool)).folds[0], expected
    )


@pytest.mark.parametrize(
    ("make", "scaler", "bayes"),
    [
        (random_table, StandardScaler(), GaussianNB()),
        (random_corpus, Normalizer(), MultinomialNB(alpha=0.1)),
    ],
)
def test_weights_reach_the_fitted_model(make, scaler, bayes):
    X, y = make(5)
    weights, scaled = np.random.default_rng(0).lognormal(size=len(y)), scaler.fit_transform(X)
    expected = bayes.fit(scaled, y, weights / weights.mean()).predict_proba(scaled)
    found = fit_learner(X, y, "nb", weights=weights).predict(X).scores
    np.testing.assert_allclose(found, expected, atol=1e-9)
