"""The linear classifiers, and 100 classes, beside scikit-learn; the SVM beside a memory floor.

env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE python -m benchmarks.margins
"""

import warnings
from functools import partial
from timeit import repeat

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import normalize, scale
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_limits

from benchmarks.datasets import CORPORA, load_corpus, load_table
from benchmarks.kernels import draw_masks, mask_kinds
from benchmarks.markdown import heading, row
from benchmarks.problems import fit_learner
from swarm_ray import Evaluator
from swarm_ray.config.learners import LearnerOptions
from swarm_ray.core.matrix import FeatureMatrix

PEERS = {"linear-svm": LinearSVC(), "logistic": LogisticRegression()}


def best_seconds(function, *arguments, times=3):
    return min(repeat(lambda: function(*arguments), number=1, repeat=times))


def cases(name):
    text = name in CORPORA
    X, y = load_corpus(name) if text else load_table(name)
    splits = list(StratifiedKFold(10, shuffle=True, random_state=0).split(X, y))
    for pool, width in mask_kinds(X, text).values():
        yield X, y, splits, draw_masks(X.shape[1], pool, width, 1, False, np.random.default_rng(0))


def time_ours(X, y, classifier, splits, masks):
    with Evaluator(X, y, classifier, cv=splits) as evaluator:
        return best_seconds(evaluator.evaluate, masks)


def beside(ours, peer, values, y, splits):
    theirs = best_seconds(partial(cross_val_score, cv=splits), peer, values, y, times=1)
    return f"{1e3 * ours:,.1f}", f"{1e3 * theirs:,.0f}", f"{theirs / ours:,.1f}x"


def linear_models():
    heading("Set", "Columns", "Classifier", "Ours, ms", "scikit-learn, ms", "Ratio")
    for name in ("wine", "vehicle", "prostate", "spambase", "r8"):
        for X, y, splits, masks in cases(name):
            values = (normalize if name in CORPORA else scale)(X[:, masks[0]])
            for classifier, peer in PEERS.items():
                ours = time_ours(X, y, classifier, splits, masks)
                row(name, f"{masks.sum():,}", classifier, *beside(ours, peer, values, y, splits))


def many_classes():
    """Generated: 100 overlapping Gaussian classes of equal size, in correlated columns."""
    heading("Rows", "Columns", "Classifier", "Ours, ms", "scikit-learn, ms", "Ratio")
    rng = np.random.default_rng(0)
    for n_rows, n_columns in (1600, 8), (1600, 32), (5000, 16):
        y = np.arange(n_rows) % 100
        X = 0.8 * rng.normal(size=(100, n_columns))[y] + rng.normal(size=(n_rows, n_columns))
        X = scale(X @ (np.eye(n_columns) + 0.2 * rng.normal(size=(n_columns, n_columns))))
        splits = list(StratifiedKFold(10, shuffle=True, random_state=0).split(X, y))
        peers = {"svm": SVC(C=10, gamma=1 / n_columns), "logistic": PEERS["logistic"]}
        for classifier, peer in peers.items():
            ours = time_ours(X, y, classifier, splits, np.ones((1, n_columns), bool))
            row(f"{n_rows:,}", n_columns, classifier, *beside(ours, peer, X, y, splits))


def svm_limits():
    """The floor is one write and one read of the support vectors' kernel rows, and no solving."""
    memory = np.ones(1 << 26, np.int32)
    read = memory.nbytes / best_seconds(memory.max)
    write = memory.nbytes / best_seconds(memory.fill, 2)
    print(f"\nRead {read / 1e9:.0f} GB/s, write {write / 1e9:.0f} GB/s\n")
    heading("Set", "Rows", "Support vectors", "Their rows, MB", "Floor, ms", "Ours, ms", "Ratio")
    for name in ("magic", "r8"):
        X, y, splits, masks = next(cases(name))
        options = LearnerOptions(classifier="svm")
        model = fit_learner(FeatureMatrix(X[:, masks[0]]), y, options, 0).model
        size = 4 * model.vectors.shape[0] * len(y)
        floor, ours = size / read + size / write, time_ours(X, y, "svm", splits, masks)
        figures = len(y), model.vectors.shape[0], size / 1e6, 1e3 * floor, 1e3 * ours
        row(name, *(f"{figure:,.0f}" for figure in figures), f"{ours / floor:.0f}x")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        linear_models()
        many_classes()
        svm_limits()
