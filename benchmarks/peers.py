"""One peer on one table. `end_to_end.py` runs this with the peers' own Python.

Prints JSON: the seconds spent in `fit`, and how many subsets were really scored in them.
"""

import argparse
import json
import time

from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

from benchmarks.datasets import load_table

POPULATION = 30


class OutOfTime(BaseException):
    """Not an Exception, which scikit-learn would turn into a score."""


def genetic(X, y, evaluations, folds, seconds):
    from sklearn_genetic import GAFeatureSelectionCV
    from sklearn_genetic.callbacks.base import BaseCallback

    start, scored = time.perf_counter(), 0

    def accuracy(estimator, X, y):
        nonlocal scored
        if scored >= 3 * folds and scored % folds == 0 and time.perf_counter() - start > seconds:
            raise OutOfTime
        scored += 1
        return estimator.score(X, y)

    class Budget(BaseCallback):
        def on_step(self, record=None, logbook=None, estimator=None):
            return estimator.fit_stats_["evaluated_candidates"] >= evaluations

    search = GAFeatureSelectionCV(
        KNeighborsClassifier(),
        cv=folds,
        scoring=accuracy,
        population_size=POPULATION,
        generations=evaluations,
        verbose=False,
        random_state=0,
    )
    finished = True
    try:
        search.fit(X, y, callbacks=[Budget()])
    except OutOfTime:
        finished = False
    return {"seconds": time.perf_counter() - start, "scored": scored / folds, "finished": finished}


def mafese(X, y, evaluations, folds, seconds):
    """It has no cache, and scores each subset on a single split."""
    from mafese import MhaSelector

    start = time.perf_counter()
    selector = MhaSelector(
        estimator="knn",
        optimizer="OriginalPSO",
        optimizer_paras={"epoch": evaluations // POPULATION - 1, "pop_size": POPULATION},
        termination={"max_time": seconds},
        seed=0,
        verbose=False,
    )
    selector.fit(X, y)
    scored = POPULATION * (len(selector.optimizer.history.list_epoch_time) + 1)
    return {"seconds": time.perf_counter() - start, "scored": scored, "finished": False}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["genetic", "mafese"])
    parser.add_argument("table")
    parser.add_argument("--evaluations", type=int, required=True)
    parser.add_argument("--seconds", type=float, default=1e6)
    parser.add_argument("--count", action="store_true", help="on 200 rows and 2 folds, to count")
    arguments = parser.parse_args()
    X, y = load_table(arguments.table)
    rows = slice(None, None, max(1, len(y) // 200) if arguments.count else 1)
    peer = {"genetic": genetic, "mafese": mafese}[arguments.peer]
    folds = 2 if arguments.count else 10
    print(
        json.dumps(peer(scale(X[rows]), y[rows], arguments.evaluations, folds, arguments.seconds))
    )


if __name__ == "__main__":
    main()
