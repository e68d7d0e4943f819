"""Random problems, and what scikit-learn makes of them."""

import numpy as np
from scipy import sparse
from sklearn.model_selection import KFold, cross_val_score

from benchmarks.problems import build_objective
from swarm_ray.core.matrix import FeatureMatrix


def random_labels(rng, n_rows, n_classes=None):
    n_classes = n_classes or rng.integers(2, 6)
    y = rng.choice(n_classes, n_rows, p=rng.dirichlet(np.full(n_classes, 3.0)))
    y[:n_classes] = np.arange(n_classes)
    return y


def random_table(seed, n_rows=None, n_columns=None, n_classes=None):
    rng = np.random.default_rng(seed)
    y = random_labels(rng, n_rows or rng.integers(30, 250), n_classes)
    centers = rng.normal(size=(y.max() + 1, n_columns or rng.integers(2, 40))) * 0.6
    return centers[y] + rng.normal(size=(len(y), centers.shape[1])), y


def random_corpus(seed, n_rows=200, n_terms=300, n_classes=None, length=4.0):
    """Positive weights, with a few frequent terms and a long tail of rare ones."""
    rng = np.random.default_rng(seed)
    y = random_labels(rng, n_rows, n_classes)
    rates = length / np.arange(2, n_terms + 2) * rng.uniform(0.2, 1.8, (y.max() + 1, n_terms))
    present = rng.random((n_rows, n_terms)) < rates[y]
    return sparse.csr_array(present * rng.uniform(0.2, 2, present.shape)), y


def random_masks(seed, n_columns, count=3, share=0.6):
    rng = np.random.default_rng(seed)
    masks = rng.random((count, n_columns)) < share
    masks[np.arange(count), rng.integers(n_columns, size=count)] = True
    return masks


def shuffled_folds(y, n_folds=5):
    return list(KFold(n_folds, shuffle=True, random_state=0).split(y))


def objective_for(X, y, estimator, splits=None, scoring="accuracy", **options):
    splits = splits or shuffled_folds(y)
    return build_objective(FeatureMatrix(X), y, splits, estimator, scoring, **options)


def fold_scores(X, y, estimator, masks, splits=None, scoring="accuracy"):
    options = {"cv": splits or shuffled_folds(y), "scoring": scoring, "error_score": "raise"}
    return np.array([cross_val_score(estimator, X[:, mask], y, **options) for mask in masks])


def true_class_probability(estimator, X, y):
    """The smooth criterion of a classifier with probabilities, as a scorer."""
    return (estimator.predict_proba(X) * (estimator.classes_ == y[:, None])).sum(axis=1).mean()


def assert_tuned_and_equal(X, y, estimator, masks, splits=None, tolerance=1e-5):
    objective = objective_for(X, y, estimator, splits)
    assert objective.path.startswith("tuned")
    scores = objective.evaluate(masks)
    np.testing.assert_allclose(scores.folds, fold_scores(X, y, estimator, masks, splits))
    smooth = fold_scores(X, y, estimator, masks[:1], splits, true_class_probability)
    np.testing.assert_allclose(scores.smooth_folds[:1], smooth, atol=tolerance)
