"""Boosted trees beside LightGBM and XGBoost, in processor time on one thread.

python -m benchmarks.boosting [speed] [quality] [ranking] [large]
"""

import argparse
import time
import warnings

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from scipy.stats import gmean
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score

from benchmarks.datasets import DATA, load_table
from benchmarks.markdown import heading, row
from benchmarks.problems import build_objective, fit_learner, rank
from swarm_ray.config.learners import LearnerOptions

TABLES = ("prostate", "sonar", "ionosphere", "vehicle", "qsar_biodegradation", "madelon")
TABLES += ("spambase", "magic")
CLASSES = ("ozone", "splice", "robot", "churn", "eeg")
QUANTITIES = ("triazines", "ames", "puma", "ailerons", "pol", "california")
SETS = TABLES + CLASSES + QUANTITIES
SUBSET = 10  # columns
EQUAL = {"depth": 4, "leaves": 16, "bins": 32, "leaf_rows": 20, "row_share": 1.0}
EQUAL |= {"learning_rate": 0.1}


def load(name):
    """Everyone gets a category as 0/1 columns, each a feature of its own."""
    if name in TABLES:
        return load_table(name)
    frame = pd.read_csv(DATA / "jobs" / f"{name}.csv.gz", na_values=[" "])
    y = frame.pop(frame.columns[-1])
    X = pd.get_dummies(frame.drop(columns=["customerID", "Order", "PID"], errors="ignore"))
    y = y.to_numpy(float) if name in QUANTITIES else np.unique(y, return_inverse=True)[1]
    return np.ascontiguousarray(X, float), y


def is_quantity(y):
    return y.dtype.kind == "f"


def folds(y):
    kind = KFold if is_quantity(y) else StratifiedKFold
    return list(kind(5, shuffle=True, random_state=0).split(y, y))


def held_out_folds(y):
    """Large tables need fewer for a steady score."""
    return folds(y)[: 5 if len(y) < 1500 else 1]


def light(y, **settings):
    kind = lightgbm.LGBMRegressor if is_quantity(y) else lightgbm.LGBMClassifier
    return kind(n_jobs=1, verbose=-1, **settings)


def extreme(y, **settings):
    return (xgboost.XGBRegressor if is_quantity(y) else xgboost.XGBClassifier)(n_jobs=1, **settings)


def timed(function, *arguments, **keywords):
    start = time.process_time()
    return function(*arguments, **keywords), time.process_time() - start


def score(y, outputs):
    if is_quantity(y):
        return r2_score(y, outputs.ravel())
    return roc_auc_score(y, outputs[:, 1] if outputs.shape[1] == 2 else outputs, multi_class="ovr")


def score_ours(X, y, train, test):
    return score(y[test], fit_learner(X[train], y[train], "boosting").predict(X[test]).scores)


def score_theirs(X, y, train, test):
    model = light(y).fit(X[train], y[train])
    return score(y[test], (model.predict if is_quantity(y) else model.predict_proba)(X[test]))


def seconds_to_score(X, y, splits, **settings):
    options = LearnerOptions(classifier="boosting", boosting=settings)
    objective = build_objective(X, y, splits, options)
    return min(timed(objective.evaluate, np.ones((1, X.shape[1]), bool))[1] for _ in range(3))


def speed():
    heading("Table", "Rows", "Defaults, ms", "LightGBM", "Ratio", "Equal, ms", "Faster", "Ratio")
    ratios = []
    for name in SETS:
        X, y = load(name)
        X, splits = X[:, rank("boosting", X, y)[:SUBSET]], folds(y)
        peers = (
            light(y),
            light(y, max_depth=4, num_leaves=16, max_bin=32),
            extreme(y, max_depth=4, max_bin=32, learning_rate=0.1),
        )
        default, *equal = (timed(cross_val_score, peer, X, y, cv=splits)[1] for peer in peers)
        pairs = (
            (seconds_to_score(X, y, splits), default),
            (seconds_to_score(X, y, splits, **EQUAL), min(equal)),
        )
        ratios.append([theirs / ours for ours, theirs in pairs])
        cells = [(f"{a * 1e3:.1f}", f"{b * 1e3:.0f}", f"{b / a:.1f}x") for a, b in pairs]
        row(name, f"{len(y):,}", *cells[0], *cells[1])
    first, second = gmean(ratios)
    row("Geometric mean", "", "", "", f"{first:.1f}x", "", "", f"{second:.1f}x")


def compare(scores_of, *header):
    """Two held-out scores for each table that `scores_of` does not skip, and their means."""
    heading("Table", *header, "Difference")
    for label, names in (("Mean AUC", TABLES + CLASSES), ("Mean R²", QUANTITIES)):
        pairs = {name: pair for name in names if (pair := scores_of(*load(name))) is not None}
        pairs[label] = np.mean(list(pairs.values()), axis=0)
        for name, (ours, theirs) in pairs.items():
            row(name, f"{ours:.3f}", f"{theirs:.3f}", f"{ours - theirs:+.3f}")


def quality():
    def scores_of(X, y):
        judges = score_ours, score_theirs
        return np.mean([[each(X, y, *s) for each in judges] for s in held_out_folds(y)], axis=0)

    compare(scores_of, "boosting", "LightGBM")


def shap_elimination(X, y, size):
    """Drops a fifth of the columns at a time, or half while there are hundreds."""
    kept, rows = np.arange(X.shape[1]), np.random.default_rng(0).permutation(len(y))[:200]
    while len(kept) > size:
        values = light(y).fit(X[:, kept], y).predict(X[rows][:, kept], pred_contrib=True)
        sizes = np.abs(values).reshape(-1, len(kept) + 1)[:, :-1].sum(axis=0)
        survivors = max(size, int(len(kept) * (0.8 if len(kept) < 100 else 0.5)))
        kept = kept[np.argsort(-sizes, kind="stable")[:survivors]]
    return kept


def ranking():
    seconds = np.zeros(2)

    def scores_of(X, y):
        if X.shape[1] <= SUBSET:
            return None
        scores = []
        for train, test in held_out_folds(y):
            ours, ours_seconds = timed(rank, "boosting", X[train], y[train])
            theirs, theirs_seconds = timed(shap_elimination, X[train], y[train], 8)
            seconds[:] += ours_seconds, theirs_seconds
            scores.append([score_theirs(X[:, top[:8]], y, train, test) for top in (ours, theirs)])
        return np.mean(scores, axis=0)

    compare(scores_of, "`boosting` ranking", "SHAP elimination")
    row("Seconds in all", *(f"{each:.1f}" for each in seconds), "")


def large():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_100_000, 20))
    a, b, c, d, e, f, g, h = X.T[:8]
    y = (2 * a * b + np.sin(3 * c) + d * (e > 0) + f * g * h > rng.logistic(size=len(X))).astype(
        int
    )
    score_ours(X, y, slice(100), slice(100))  # loads the kernels
    heading("1,000,000 x 20, with products", "Seconds", "AUC")
    for name, judge in (("boosting", score_ours), ("LightGBM", score_theirs)):
        value, seconds = timed(judge, X, y, slice(10**6), slice(10**6, None))
        row(name, f"{seconds:.1f}", f"{value:.3f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, quality, ranking, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["speed", "quality"], help=", ".join(parts))
    warnings.simplefilter("ignore")
    for name in parser.parse_args().parts:
        parts[name]()
