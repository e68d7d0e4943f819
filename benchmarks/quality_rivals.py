"""What `guided` is measured against, and the splits and the judge that all methods share.

`python -m benchmarks.quality_rivals METHOD...` fills the store of results that `benchmarks.quality`
reads. It imports nothing of swarm-ray, so `genetic` can run where sklearn-genetic-opt is installed.
"""

import json
import os
import sys
import warnings
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.feature_selection import f_classif
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from benchmarks.datasets import NUMERIC_TABLES, SMALL_TABLES, load_table

STORE = Path(os.environ.get("SWARM_RAY_RESULTS", "build/quality"))
SIZES = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 75, 100, 150, 200, 300, 500, 1000)

table = cache(load_table)


def seeds(name):
    return range(10 if name in SMALL_TABLES else 3)


def split(values, y, seed):
    """A stratified 70/30 split, standardised on its training rows."""
    train, test, y_train, y_test = train_test_split(
        values, y, test_size=0.3, stratify=y, random_state=seed
    )
    scaler = StandardScaler().fit(train)
    return scaler.transform(train), y_train, scaler.transform(test), y_test


def knn_accuracy(train, y_train, test, y_test, columns):
    knn = KNeighborsClassifier(5, algorithm="brute").fit(train[:, columns], y_train)
    return knn.score(test[:, columns], y_test)


def judge(select, name, seed):
    """The held-out 5-NN accuracy and the size of what `select(values, y, seed)` picks."""
    rows = split(*table(name), seed)
    columns = select(*rows[:2], seed)
    return knn_accuracy(*rows, columns), len(columns)


def stored(key, compute=None):
    """A result kept on disk; None if it is not there and there is no way to compute it."""
    path = STORE / f"{key}.json"
    if not path.exists() and compute:
        result = compute()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(result))
    return json.loads(path.read_text()) if path.exists() else None


def anova_order(values, y):
    return np.argsort(-np.nan_to_num(f_classif(values, y)[0]), kind="stable")


def elimination_order(values, y):
    """Recursive elimination with a linear SVM, a fifth of the remaining columns at a step."""
    order, standing = np.arange(values.shape[1]), values.shape[1]
    while standing > 1:
        svm = LinearSVC(max_iter=200, random_state=0).fit(values[:, order[:standing]], y)
        order[:standing] = order[np.argsort(-(svm.coef_**2).sum(axis=0), kind="stable")]
        standing = int(0.8 * standing)
    return order


def sized_by_folds(ranking):
    """The prefix whose size is best in 5-fold cross-validation, ranking anew in each fold."""

    def select(values, y, seed):
        sizes = [size for size in SIZES if size < values.shape[1]] + [values.shape[1]]
        accuracy = np.zeros(len(sizes))
        for inside, outside in StratifiedKFold(5, shuffle=True, random_state=seed).split(values, y):
            rows = values[inside], y[inside], values[outside], y[outside]
            order = ranking(*rows[:2])
            accuracy += [knn_accuracy(*rows, order[:size]) for size in sizes]
        return ranking(values, y)[: sizes[accuracy.argmax()]]

    return select


def genetic(values, y, seed):
    from sklearn_genetic import GAFeatureSelectionCV

    search = GAFeatureSelectionCV(
        KNeighborsClassifier(5, algorithm="brute"),
        cv=StratifiedKFold(5, shuffle=True, random_state=seed),
        scoring="accuracy",
        population_size=30,
        generations=20,
        random_state=seed,
        verbose=False,
    )
    return np.flatnonzero(search.fit(values, y).support_)


RIVALS = {
    "all": lambda values, y, seed: np.arange(values.shape[1]),
    "anova": sized_by_folds(anova_order),
    "elimination": sized_by_folds(elimination_order),
    "genetic": genetic,
}


def results(method, name, select=None):
    """(accuracy, size) for each split, computed with `select` where the store lacks it."""
    return [
        stored(f"{method}/{name}-{seed}", select and (lambda seed=seed: judge(select, name, seed)))
        for seed in seeds(name)
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for method in sys.argv[1:]:
        for name in NUMERIC_TABLES:
            results(method, name, RIVALS[method])
