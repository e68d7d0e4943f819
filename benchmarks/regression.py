"""Ridge's speed against scikit-learn, and the recovery of true columns against abess.

    python -m benchmarks.regression [speed] [recovery] [--seeds 5] [--regressor ridge]

`recovery` needs `pip install abess`.
"""

import argparse
import time
import warnings

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.datasets import DATA
from benchmarks.markdown import heading, row
from benchmarks.problems import build_objective

TABLES = ("triazines", "bodyfat", "ames", "puma", "ailerons", "pol", "california")
LARGEST_SUBSET = 50
N_ROWS, N_COLUMNS = 200, 5000
# How the columns are correlated and how much, the true columns, and signal over noise in variance.
DESIGNS = (
    ("chain", 0.5, 5, 3), ("chain", 0.8, 10, 10), ("chain", 0.9, 5, 5), ("chain", 0.5, 15, 20),
    ("blocks", 0.7, 8, 6), ("common", 0.5, 10, 10),
)  # fmt: skip


def load_job(name):
    """The numeric columns with their gaps filled, and the last of them as the target."""
    import pandas as pd

    frame = pd.read_csv(DATA / "jobs" / f"{name}.csv.gz").select_dtypes("number")
    table = frame.fillna(frame.median()).to_numpy(float)
    return np.ascontiguousarray(table[:, :-1]), table[:, -1]


def timed(function, *arguments, **keywords):
    start = time.process_time()
    return function(*arguments, **keywords), time.process_time() - start


def speed(_):
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import KFold, cross_val_score

    costs = "Set-up, ms", "A subset, µs", "`cross_val_score`, ms"
    heading("Table", "Rows", "Columns", *costs, "Ratio", "Largest difference in R²")
    rng, ratios = np.random.default_rng(0), []
    for name in TABLES:
        X, y = load_job(name)
        splits = list(KFold(10, shuffle=True, random_state=0).split(X))
        sizes = rng.integers(1, min(X.shape[1], LARGEST_SUBSET) + 1, 2000)
        masks = rng.random((len(sizes), X.shape[1])).argsort(axis=1) < sizes[:, None]
        build_objective(X, y, splits, Ridge()).evaluate(masks[:1])  # loads the kernels
        objective, set_up = timed(build_objective, X, y, splits, Ridge())
        scores, ours = timed(objective.evaluate, masks)
        peers = [timed(cross_val_score, Ridge(), X[:, mask], y, cv=splits) for mask in masks[:20]]
        expected, seconds = map(np.array, zip(*peers, strict=True))
        ours, difference = ours / len(masks), np.abs(scores.folds[:20] - expected).max()
        ratios.append(seconds.mean() / ours)
        times = (f"{1e3 * set_up:.1f}", f"{1e6 * ours:.1f}", f"{1e3 * seconds.mean():.1f}")
        row(name, *X.shape, *times, f"{ratios[-1]:,.0f}", f"{difference:.0e}")
    row("Geometric mean", *[""] * 5, f"{np.exp(np.log(ratios).mean()):,.0f}", "")


def linear_problem(kind, correlation, n_true, signal, seed, n_rows=N_ROWS, n_columns=N_COLUMNS):
    """The values, the target and the set of true columns."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    if kind == "chain":
        for column in range(1, n_columns):
            X[:, column] = (
                correlation * X[:, column - 1] + (1 - correlation**2) ** 0.5 * X[:, column]
            )
    else:
        block = np.arange(n_columns) // (50 if kind == "blocks" else n_columns)
        factors = rng.normal(size=(n_rows, block[-1] + 1))
        X = correlation**0.5 * factors[:, block] + (1 - correlation) ** 0.5 * X
    true = rng.choice(n_columns, n_true, replace=False)
    mean = X[:, true] @ (rng.choice([-1, 1], n_true) * rng.uniform(1, 2, n_true))
    return X, mean + rng.normal(size=n_rows) * mean.std() / signal**0.5, set(true.tolist())


def recovery(arguments):
    from abess import LinearRegression

    from swarm_ray import SwarmSelector

    def ours(X, y, size):
        return SwarmSelector(arguments.regressor, max_features=size).fit(X, y).get_support()

    def abess(X, y, size):
        return LinearRegression(support_size=size and [size]).fit(X, y).coef_ != 0

    methods = [(method, is_told) for is_told in (True, False) for method in (ours, abess)]
    heading("Columns", "True", "Signal / noise", "Size given", "abess", "Size not given", "abess")
    for kind, correlation, n_true, signal in DESIGNS:
        tallies = np.zeros((len(methods), 3))
        for seed in range(arguments.seeds):
            X, y, true = linear_problem(kind, correlation, n_true, signal, seed)
            for tally, (method, is_told) in zip(tallies, methods, strict=True):
                found = set(np.flatnonzero(method(X, y, n_true if is_told else None)).tolist())
                tally += found == true, len(found & true), len(found - true)
        cells = ("{:.0%} ({:.1f} + {:.1f})".format(*tally) for tally in tallies / arguments.seeds)
        row(f"{kind} {correlation}", n_true, signal, *cells)


if __name__ == "__main__":
    parts = {"speed": speed, "recovery": recovery}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--regressor", default="ridge")
    arguments = parser.parse_args()
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for part in arguments.parts or parts:
            parts[part](arguments)
