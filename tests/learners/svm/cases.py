"""Seeded data with the usual difficulties, and row-by-row predictions from both sides."""

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold

from swarm_ray.kernels.folds import lay_out
from swarm_ray.learners.base import Predictions, Training
from swarm_ray.learners.recognise import fit_per_fold, recognise
from swarm_ray.tasks import Classification, Target


def blobs(seed, n_rows=150, n_columns=6, n_classes=3, skew=1.0):
    rng = np.random.default_rng(seed)
    shares = skew ** np.arange(n_classes)
    y = rng.choice(n_classes, n_rows, p=shares / shares.sum())
    y[: 5 * n_classes] = np.arange(5 * n_classes) % n_classes
    centres = rng.normal(size=(n_classes, n_columns)) * 2 / np.sqrt(n_columns)
    return centres[y] + rng.normal(size=(n_rows, n_columns)), y


def documents(seed, n_rows=200, n_columns=80, n_classes=3):
    """Some columns are frequent and most are rare; some rows are empty."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % n_classes
    chance = rng.uniform(0.2, 1.0, (n_classes, n_columns)) / np.arange(1, n_columns + 1) ** 0.8
    values = (rng.random((n_rows, n_columns)) < chance[y]) * rng.uniform(
        0.2, 1, (n_rows, n_columns)
    )
    values[rng.choice(n_rows, n_rows // 20)] = 0
    return sparse.csr_matrix(values), y


def five_folds(y):
    return list(StratifiedKFold(5, shuffle=True, random_state=0).split(y, y))


def validator_for(estimator, values, y, splits, budget=1 << 30, weights=None):
    classifier, scaler = recognise(estimator, np.unique(y))
    training = Training(
        values,
        Target(Classification(np.arange(y.max() + 1)), y.astype(np.int32), weights),
        0,
        budget,
        False,
    )
    folds = lay_out(splits, len(y))
    scaling = None if scaler is None else fit_per_fold(scaler, training, folds)
    return classifier.validator(training, folds, scaling), folds


def ours(estimator, values, y, splits, mask=None, budget=1 << 30, with_scores=True, weights=None):
    """Labels and class scores of the test rows, fold after fold."""
    validator, folds = validator_for(estimator, values, y, splits, budget, weights)
    shape = (1, *folds.fold_of_row.shape)
    scores = np.zeros((*shape, (y.max() + 1) * with_scores))
    out = Predictions(np.zeros(shape, np.int32), np.zeros(shape), scores)
    validator.predict(np.ones((1, values.shape[1]), bool) if mask is None else mask[None], out)
    rounds = np.repeat(np.arange(folds.n_rounds), np.diff(folds.first_fold))
    tested = [(0, number, test) for number, (_, test) in zip(rounds, splits, strict=True)]
    return tuple(np.concatenate([each[at] for at in tested]) for each in (out.labels, out.scores))


def theirs(estimator, values, y, splits, method="predict", weights=None):
    def fit(rows):
        weighing = {} if weights is None else {"sample_weight": weights[rows]}
        return clone(estimator).fit(values[rows], y[rows], **weighing)

    return np.concatenate([getattr(fit(train), method)(values[test]) for train, test in splits])


def uneven_weights(y):
    """They average 1, and their totals by class are not in proportion to the classes' rows."""
    weights = np.random.default_rng(0).lognormal(size=len(y)) * (1 + 2 * (y == 0))
    return weights / weights.mean()
