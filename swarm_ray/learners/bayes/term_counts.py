"""The multinomial kernel. A fold's counts are the round's, less those of its own test rows."""

import numpy as np

from swarm_ray.kernels.folds import UNUSED
from swarm_ray.kernels.jit import jit
from swarm_ray.kernels.simd import fma, load, maximum, store
from swarm_ray.learners.bayes.logs import WIDTH, log


@jit(fastmath={"contract"})
def joint_log_likelihoods(
    starts: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    alpha: float,
    unit_rows: bool,
    roles: np.ndarray,
    first_fold: int,
    log_priors: np.ndarray,
    scale: np.ndarray,
    chosen: np.ndarray,
    sums: np.ndarray,
    joint: np.ndarray,
) -> None:
    """Fill `joint` (rows, classes) for one round, up to a constant for each row.

    `scale` is (columns, the round's folds + 1), or empty. `sums` is zeros, like `joint` but flat
    and with the classes padded to whole vectors.
    """
    n_rows, n_classes = joint.shape
    n_folds, stride, scaled = len(log_priors), len(sums) // n_rows, len(scale) > 0
    factors, lengths = np.zeros(n_rows), np.zeros(n_rows)
    for column in chosen[: len(chosen) * unit_rows]:
        for posting in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
            factors[rows[posting]] += values[posting] ** 2
    folds = np.empty(n_rows, np.uint32)  # rows that are never tested make up one more
    for row in range(n_rows):
        factor = 1 / np.sqrt(max(factors[row], 1e-300)) if unit_rows else 1.0
        factors[row] = 0.0 if roles[row] == UNUSED else factor
        folds[row] = roles[row] - first_fold if roles[row] >= 0 else n_folds

    # One column's count in each class: in each fold's own rows, and last in all rows.
    counts, whole = np.zeros((n_folds + 2) * stride), (n_folds + 1) * stride
    totals = np.zeros(n_classes * n_folds)  # over the columns, as each fold scales them
    for column in chosen:
        first, end = np.uint64(starts[column]), np.uint64(starts[column + 1])
        for posting in range(first, end):
            row = rows[posting]
            actual, value = np.uint32(y[row]), values[posting] * factors[row]
            weighted = value * weights[row]
            counts[np.uint64(whole + actual)] += weighted
            counts[np.uint64(folds[row] * stride + actual)] += weighted
            lengths[row] += value * scale[column, folds[row]] if scaled else value
            for fold in range(n_folds * scaled):
                trained = weighted * (fold != folds[row])
                totals[np.uint64(actual * n_folds + fold)] += trained * scale[column, fold]
        for at in range(0, stride, WIDTH):
            for posting in range(first, end):
                row = rows[posting]
                value, smoothing = values[posting] * factors[row], alpha
                if scaled:  # log(s * count + alpha) = log(s) + log(count + alpha / s)
                    factor = scale[column, folds[row]]
                    value, smoothing = value * factor, alpha / factor
                held = load(counts, folds[row] * stride + at, WIDTH)
                logs = log(maximum(load(counts, whole + at, WIDTH) - held, 0) + smoothing)
                store(
                    sums, row * stride + at, fma(logs, value, load(sums, row * stride + at, WIDTH))
                )
        for posting in range(first, end):
            actual = np.uint32(y[rows[posting]])
            counts[np.uint64(whole + actual)] = 0
            counts[np.uint64(folds[rows[posting]] * stride + actual)] = 0

    for row in range(0 if scaled else n_rows):
        counts[np.uint64(whole + y[row])] += lengths[row] * weights[row]
        counts[np.uint64(folds[row] * stride + y[row])] += lengths[row] * weights[row]
    for fold in range(n_folds):
        for label in range(n_classes):
            at = fold * stride + label
            total = totals[label * n_folds + fold] + max(counts[whole + label] - counts[at], 0)
            counts[at] = np.log(total + alpha * len(chosen))
    for row in range(n_rows):
        fold = int(folds[row])
        for label in range(n_classes if fold < n_folds else 0):
            divisor = lengths[row] * counts[np.uint64(fold * stride + label)]
            own = sums[np.uint64(row * stride + label)]
            joint[row, label] = log_priors[fold, label] + own - divisor
