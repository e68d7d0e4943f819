"""What --relevant finds, and how much of it is false.

    python -m benchmarks.relevance [planted] [related] [real] [wide] [boruta] [--runs N]

`boruta` needs the package of that name, and takes about half a minute a run.
"""

import argparse
import time
from dataclasses import replace

import numpy as np
from scipy import sparse

from benchmarks import generated
from benchmarks.datasets import load_corpus, load_table
from benchmarks.markdown import heading, row
from benchmarks.problems import problem_of
from swarm_ray.config.assess import AssessOptions
from swarm_ray.relevance import find_relevant
from swarm_ray.resampling import choose_resampling

RATE = 0.1
COLUMNS = "Runs", "Relevant", "Found", "False share", "Runs with a false one"


def relevant(X, y, split="shuffled", groups=None, times=None, rate=RATE, **fields):
    """The features that a run with these settings lists, and their q-values."""
    problem = problem_of(X, y, **fields)
    options = AssessOptions(split=split)
    rule = choose_resampling(problem.matrix, problem.target, options, groups=groups, times=times)
    return find_relevant([replace(problem, resampling=rule)], rate, _map_here)


def _map_here(function, items, shared):
    return [function(shared, item) for item in items]


def planted(seed, n_rows=600, n_features=300, classes=True):
    """The first 15: six linear, five noisy copies, a pure product of two, and two curved.

    The rest is noise, in blocks of ten that correlate at 0.5.
    """
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features))
    factors = rng.normal(size=(n_rows, n_features // 10 + 1))
    X[:, 15:] = (X[:, 15:] + factors[:, np.arange(n_features - 15) // 10]) / np.sqrt(2)
    X[:, 6:11] = X[:, :5] + 0.5 * X[:, 6:11]
    curves = 0.7 * X[:, 13] ** 2 + 1.4 * np.cos(2 * X[:, 14])
    y = X[:, :6].sum(axis=1) + 1.5 * X[:, 11] * X[:, 12] + curves + rng.normal(size=n_rows)
    return X, (y > np.median(y)).astype(int) if classes else y


def shuffled(X, y, seed):
    return X, np.random.default_rng([seed, 1]).permutation(y)


def report(name, n_relevant, lists, n_real=None):
    """The first `n_relevant` features are planted. Those from `n_real` on are noise."""
    first_noise = n_relevant if n_real is None else n_real
    found = np.mean([np.count_nonzero(each < n_relevant) for each in lists])
    shares = np.array([np.sum(each >= first_noise) / max(len(each), 1) for each in lists])
    cells = f"{found:.1f}", f"{shares.mean():.1%}", f"{np.mean(shares > 0):.0%}"
    row(name, len(lists), n_relevant, *cells)


def planted_tables(runs):
    heading("600 x 300", *COLUMNS)
    seeds = range(runs)
    report("classes", 15, [relevant(*planted(seed))[0] for seed in seeds])
    report("numeric target", 15, [relevant(*planted(seed, classes=False))[0] for seed in seeds])
    report("shuffled", 0, [relevant(*shuffled(*planted(seed), seed))[0] for seed in seeds])


def wide_tables(runs):
    def lists(n_relevant):
        for seed in range(max(runs // 5, 1)):
            rng = np.random.default_rng(seed)
            X, y = rng.normal(size=(200, 50_000)), np.arange(200) % 2
            X[:, :n_relevant] += 0.8 * y[:, None]
            yield relevant(X, y)[0]

    heading("200 x 50,000", *COLUMNS)
    report("classes 0.8 deviations apart", 20, list(lists(20)))


def related_rows(runs):
    """Only noise that is independent of the three true features can be told to be false."""

    def listed(kind, seed, noise, split):
        job = generated.KINDS[kind](_uncorrelated(seed, noise), 400)
        groups = job.sources if kind == "grouped" and split == "auto" else None
        return relevant(job.X, job.y, split, groups)[0]

    heading("400 x 20", *COLUMNS)
    for kind in (
        "heavy_tailed",
        "copied",
        "oversampled",
        "interpolated",
        "grouped",
        "drifting",
        "wandering",
    ):
        for noise in (False, True)[: 1 if kind == "wandering" else 2]:
            lists = [listed(kind, seed, noise, "auto") for seed in range(2 * runs)]
            report(kind + ", no signal" * noise, 0 if noise else generated.N_RELEVANT, lists)
    for kind in ("grouped", "drifting"):
        lists = [listed(kind, seed, True, "shuffled") for seed in range(runs)]
        report(f"{kind}, no signal, as independent rows", 0, lists)


def _uncorrelated(seed, noise):
    process = generated.Process(np.random.default_rng(seed), 20, noise)
    process.loadings[: generated.N_RELEVANT] = 0
    return process


def plant_on(values, seed, n_planted):
    """A target made from some real columns, which come first. A column that correlates with those
    is relevant too, so the second half is made noise by shuffling its rows, all in one way."""
    rng = np.random.default_rng(seed)
    n_rows, n_columns = values.shape
    is_text = sparse.issparse(values)
    common = np.flatnonzero(np.asarray((values != 0).mean(axis=0)).ravel() > 0.03)
    chosen = rng.choice(common, n_planted, replace=False)
    others = rng.permutation(np.setdiff1d(np.arange(n_columns), chosen))
    real, noise = np.split(np.concatenate([chosen, others]), [n_columns // 2])
    parts = [values[:, real], values[rng.permutation(n_rows)][:, noise]]
    causes = values[:, chosen].toarray() > 0 if is_text else values[:, chosen]
    score = (causes / causes.std(axis=0)).sum(axis=1) + rng.normal(size=n_rows)
    y = (score > np.quantile(score, 0.9 if is_text else 0.5)).astype(int)
    return sparse.hstack(parts, format="csr") if is_text else np.hstack(parts), y


def real_columns(runs):
    heading("Real columns", *COLUMNS)
    for name, (X, y), n in ("prostate", load_table("prostate"), 3), ("R8", load_corpus("r8"), 10):
        seeds = range(max(runs // 2, 1))
        lists = [relevant(*plant_on(X, seed, n))[0] for seed in seeds]
        report(f"{name}, planted", n, lists, X.shape[1] // 2)
        report(f"{name}, shuffled", 0, [relevant(*shuffled(X, y, seed))[0] for seed in seeds])


def against_boruta(runs):
    from boruta import BorutaPy
    from sklearn.ensemble import RandomForestClassifier

    def boruta(X, y):
        forest = RandomForestClassifier(max_depth=5, class_weight="balanced")
        return np.flatnonzero(BorutaPy(forest, "auto", random_state=0).fit(X, y).support_)

    heading("600 x 300", "Seed", "Found of 15", "False", "Processor seconds")
    for seed in range(max(runs // 5, 1)):
        for name, method in ("--relevant", lambda *data: relevant(*data)[0]), ("Boruta", boruta):
            start = time.process_time()
            found = method(*planted(seed))
            seconds = time.process_time() - start
            row(name, seed, np.sum(found < 15), np.sum(found >= 15), f"{seconds:.1f}")


TABLES = {
    "planted": planted_tables,
    "related": related_rows,
    "real": real_columns,
    "wide": wide_tables,
    "boruta": against_boruta,
}

if __name__ == "__main__":
    from threadpoolctl import threadpool_limits

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["planted", "related"])
    parser.add_argument("--runs", type=int, default=10)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        for table in arguments.tables:
            TABLES[table](arguments.runs)
