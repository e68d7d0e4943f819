"""Generated jobs: training rows, and fresh rows from the same process to check a score against.

    job = generate("drifting", 600, seed=0, noise=True)

With `noise`, the features say nothing about the labels of fresh rows.
"""

from dataclasses import dataclass, field, replace

import numpy as np

N_FRESH, N_FRESH_FOR_RARE = 2000, 30_000
N_RELEVANT = 3


@dataclass(frozen=True)
class Job:
    X: np.ndarray
    y: np.ndarray
    fresh_X: np.ndarray
    fresh_y: np.ndarray
    sources: np.ndarray | None = None  # each training row's original or subject; for checks only
    fresh_weights: np.ndarray | None = None  # where a class has more than its share of them
    fresh_odds: np.ndarray | None = None  # their true log odds, where those are known
    test: tuple[np.ndarray, np.ndarray] | None = None
    settings: dict = field(default_factory=dict)  # that the user of such a job would give


def generate(kind: str, n_rows: int, seed: int, noise: bool = False, n_features: int = 20) -> Job:
    return KINDS[kind](Process(np.random.default_rng(seed), n_features, noise), n_rows)


class Process:
    """Normal features with a shared factor, and a label that follows the first few."""

    def __init__(self, rng: np.random.Generator, n_features: int, noise: bool) -> None:
        self.rng, self.n_features, self.noise = rng, n_features, noise
        self.loadings = rng.uniform(-0.7, 0.7, n_features)

    def features(self, n_rows: int) -> np.ndarray:
        own = self.rng.normal(size=(n_rows, self.n_features))
        return (
            own * np.sqrt(1 - self.loadings**2) + self.rng.normal(size=(n_rows, 1)) * self.loadings
        )

    def labels(self, X: np.ndarray, share: float = 0.5, errors: np.ndarray | None = None):
        """About `share` of them are 1."""
        errors = self.rng.normal(size=len(X)) if errors is None else errors
        score = errors if self.noise else errors + X[:, :N_RELEVANT].sum(axis=1)
        return (score > np.quantile(score, 1 - share)).astype(np.intp)

    def series(self, n_rows: int, n_columns: int, memory: float) -> np.ndarray:
        """Autoregressive columns of unit variance, which forget over about `memory` rows."""
        from scipy.signal import lfilter

        kept = np.exp(-1 / memory)
        steps = self.rng.normal(size=(n_rows, n_columns))
        steps[1:] *= np.sqrt(1 - kept**2)
        return lfilter([1], [1, -kept], steps, axis=0)


def _cut(X, y, n_rows):
    return Job(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])


def _take(job, rows):
    return replace(job, X=job.X[rows], y=job.y[rows], sources=rows)


def _jitter(process, X, size):
    return X + size * process.rng.normal(size=X.shape)


def independent(process, n_rows, share=0.5):
    X = process.features(n_rows + N_FRESH)
    return _cut(X, process.labels(X, share), n_rows)


def skewed(process, n_rows):
    return independent(process, n_rows, share=0.15)


def heavy_tailed(process, n_rows):
    """Counts and amounts: log-normal, rounded, and often zero."""
    job = independent(process, n_rows)
    X, fresh_X = (np.round(np.exp(2 * X - 1), 1) for X in (job.X, job.fresh_X))
    return replace(job, X=X, fresh_X=fresh_X)


def categorical(process, n_rows):
    """A few columns of three levels, so that many rows are the same by chance."""
    job, width = independent(process, n_rows), process.rng.integers(4, 13)
    X, fresh_X = (np.digitize(X[:, :width], [0, 1.2]) * 1.0 for X in (job.X, job.fresh_X))
    return replace(job, X=X, fresh_X=fresh_X)


def mixed(process, n_rows):
    """Two measurements beside yes-or-no columns."""
    job = independent(process, n_rows)
    X, fresh_X = (np.hstack([X[:, :2], X[:, 2:10] > 0.5]) for X in (job.X, job.fresh_X))
    return replace(job, X=X, fresh_X=fresh_X)


def sorted_by_class(process, n_rows):
    job = independent(process, n_rows)
    return _take(job, np.argsort(job.y, kind="stable"))


def sorted_by_feature(process, n_rows):
    job = independent(process, n_rows)
    return _take(job, np.argsort(job.X[:, 0]))


def sorted_files(process, n_rows):
    """A training and a test file, each sorted by class and then by a feature, joined."""
    job = independent(process, n_rows)
    return _take(job, np.lexsort((job.X[:, 0], job.y, np.arange(n_rows) > 0.7 * n_rows)))


def copied(process, n_rows):
    """Three copies of each row, on average."""
    job = independent(process, n_rows // 3)
    return _take(job, process.rng.integers(len(job.y), size=n_rows))


def near_copied(process, n_rows):
    job = copied(process, n_rows)
    return replace(job, X=_jitter(process, job.X, process.rng.choice([0.001, 0.01, 0.1])))


def oversampled(process, n_rows):
    """The rare class, copied until it is as large as the other. Fresh rows are balanced too."""
    job = independent(process, n_rows)
    common, rare = np.flatnonzero(job.y == 0), np.flatnonzero(job.y == 1)
    copies = process.rng.choice(rare[: max(n_rows // 15, 8)], n_rows // 2)
    return _take(job, process.rng.permutation(np.concatenate([common[: n_rows // 2], copies])))


def interpolated(process, n_rows):
    """As `oversampled`, by SMOTE: each new row lies between a rare row and one of its nearest."""
    job, rng = independent(process, n_rows), process.rng
    common, rare = job.X[job.y == 0][: n_rows // 2], job.X[job.y == 1][: max(n_rows // 10, 8)]
    nearest = np.argsort(np.square(rare[:, None] - rare).sum(axis=2), axis=1)[:, 1:6]
    starts = rng.integers(len(rare), size=len(common) - len(rare))
    ends = nearest[starts, rng.integers(5, size=len(starts))]
    made = rare[starts] + rng.random((len(starts), 1)) * (rare[ends] - rare[starts])
    X, y = np.vstack([common, rare, made]).round(5), np.repeat([0, 1], len(common))
    return _take(replace(job, X=X, y=y), rng.permutation(len(y)))


def grouped(process, n_rows):
    """Repeated measurements of subjects, in no order. Fresh rows are of new subjects."""
    size, error = process.rng.integers(2, 7), process.rng.uniform(0.1, 0.4)
    subjects = independent(process, -(-n_rows // size))
    job = _take(subjects, process.rng.permutation(n_rows) // size)
    X, fresh_X = (_jitter(process, X, error) for X in (job.X, job.fresh_X))
    return replace(job, X=X, fresh_X=fresh_X)


def drifting(process, n_rows):
    """A recording whose features and errors change slowly. Fresh rows follow it."""
    n_all, memory = n_rows + N_FRESH, n_rows * process.rng.uniform(0.02, 0.1) + 2
    X = _jitter(process, process.series(n_all, process.n_features, memory), 0.2)
    return _cut(X, process.labels(X, errors=process.series(n_all, 1, memory)[:, 0]), n_rows)


def wandering(process, n_rows):
    """Random walks, which never come back. Fresh rows are as many again, and follow them."""
    X = process.rng.normal(size=(2 * n_rows, process.n_features)).cumsum(axis=0)
    swings = process.series(2 * n_rows, N_RELEVANT + 1, n_rows / 30 + 2)
    X[:, :N_RELEVANT] = swings[:, 1:] + X[:, :N_RELEVANT] / np.sqrt(n_rows)
    return _cut(X, process.labels(swings[:, 1:], errors=swings[:, 0]), n_rows)


def rare(process, _, share=None, n_rows=200_000):
    """A long table with 0.02% to 1% positives, and six features that say which.

    Each fresh row stands twice, as a positive and as a negative, weighted by its true chances.
    """
    share = share or process.rng.choice([0.0002, 0.0005, 0.002, 0.01])
    X = process.rng.normal(size=(n_rows + N_FRESH_FOR_RARE, process.n_features))
    odds = X[:, :6] @ [0.9, 0.7, 0.6, 0.5, 0.45, 0.4] * (not process.noise)
    odds += np.log(share / np.exp(odds).mean())
    chances = 1 / (1 + np.exp(-odds))
    y = (process.rng.random(n_rows) < chances[:n_rows]).astype(np.intp)
    fresh, is_positive = np.tile(np.arange(n_rows, len(X)), 2), np.repeat([1, 0], N_FRESH_FOR_RARE)
    weights = np.where(is_positive, chances[fresh], 1 - chances[fresh])
    return Job(X[:n_rows], y, X[fresh], is_positive, None, weights, odds[fresh])


def sampled(process, _):
    """More rows than the job may use, by `max_rows` or a time limit, with 0.5% to 5% positives."""
    job = rare(process, _, process.rng.choice([0.005, 0.02, 0.05]), n_rows=40_000)
    limit = {"max_rows": 3000} if process.rng.random() < 0.5 else {"time_limit": 0.01}
    scoring = str(process.rng.choice(["roc_auc", "average_precision"]))
    return replace(job, settings=limit | {"scoring": scoring})


def few_positives(process, _):
    """A test file with 3 to 12 positives in about 930 rows, scored by its area or by its recall."""
    job = independent(process, 2000, share=0.08)
    positives, negatives = (np.flatnonzero(job.y[1000:] == code) + 1000 for code in (1, 0))
    rows = np.append(positives[: process.rng.integers(3, 13)], negatives)
    test = job.X[rows], job.y[rows]
    scoring = str(process.rng.choice(["roc_auc", "recall"]))
    return replace(_take(job, np.arange(1000)), test=test, settings={"scoring": scoring})


def many_levels(process, _):
    """Kept noise of 5,000 levels, beside a category of 300 that matters; any of three splits."""
    rng, n_rows = process.rng, 8000
    X = process.features(6 * n_rows)[:, :9]  # a narrow interval needs many fresh rows to check it
    X[:, 6:8], X[:, 8] = rng.integers([5000, 300], size=(len(X), 2)), np.arange(len(X)) // 40
    effects = rng.normal(size=300)[X[:, 7].astype(int)] * (not process.noise)
    job = _cut(X, process.labels(X, errors=effects + rng.normal(size=len(X))), n_rows)
    split = [{"ignore": ["x8"]}, {"group": "x8"}, {"time": "x8"}][rng.integers(3)]
    return replace(job, settings=split | {"categorical": ["x6", "x7"], "keep": ["x6"]})


def _quantity(process, n_rows):
    X = process.features(n_rows + N_FRESH)
    signal = 0 if process.noise else X[:, :N_RELEVANT].sum(axis=1)
    return _cut(X, signal + process.rng.normal(size=len(X)) / 2, n_rows)


def _wild_value(process):
    return process.rng.choice([-200, 999, 1e6, 1e12])


def wild_feature(process, n_rows):
    """A quantity, and one cell of a relevant feature that is far from the rest."""
    job = _quantity(process, n_rows)
    job.X[process.rng.integers(n_rows), 0] = _wild_value(process)
    return job


def wild_target(process, n_rows):
    job = _quantity(process, n_rows)
    job.y[process.rng.integers(n_rows)] = _wild_value(process)
    return job


INDEPENDENT = (
    independent, skewed, heavy_tailed, categorical, mixed,
    sorted_by_class, sorted_by_feature, sorted_files,
)  # fmt: skip
RELATED = (copied, near_copied, oversampled, interpolated, grouped)
ORDERED = (drifting, wandering)
KINDS = {make.__name__: make for make in INDEPENDENT + RELATED + ORDERED}
HARD_KINDS = {
    make.__name__: make
    for make in (rare, sampled, few_positives, wild_feature, wild_target, many_levels)
}
