"""Which way to solve the folds' regressions, and the ways for large or ill-conditioned subsets."""

import warnings

import numpy as np

from swarm_ray.core.matrix import is_sparse
from swarm_ray.learners.ridge.gram import CUTOFF_MARGIN, SMALLEST_PIVOT, Grams, gram_bytes
from swarm_ray.learners.ridge.regression import FoldRegressions, middle

GRAM_BYTES = 128 << 20  # a fixed figure, so that the result does not depend on a worker's memory
MOST_COLUMNS = 300  # beyond it, LAPACK or iteration is cheaper than the compiled factorisation
FOLDS_AT_ONCE = 16


def is_small(n_rows: int, n_columns: int) -> bool:
    return n_columns <= min(n_rows, MOST_COLUMNS)


def solve(regressions: FoldRegressions) -> np.ndarray:
    """The coefficients, by the cheapest way that is accurate."""
    values, n_folds = regressions.values, regressions.folds.n_folds
    (n_rows, n_columns), sparse = values.shape, is_sparse(values)
    if is_small(n_rows, n_columns) and gram_bytes(n_folds, n_columns) <= GRAM_BYTES:
        coefficients = Grams.of(regressions).coefficients(np.arange(n_columns))
    elif sparse:
        coefficients = np.full((n_folds, n_columns + 1), np.nan)
    else:
        coefficients = (_by_primal_form if n_columns <= n_rows else _by_dual_form)(regressions)
    unsolved = np.flatnonzero(np.isnan(coefficients[:, 0]))
    solver, step = (_by_conjugate_gradients, FOLDS_AT_ONCE) if sparse else (_by_svd, 1)
    for start in range(0, len(unsolved), step):
        folds = unsolved[start : start + step]
        coefficients[folds] = solver(regressions, folds)
    return coefficients


def _by_primal_form(regressions: FoldRegressions) -> np.ndarray:
    """From the products of columns over all rows, less those of the rows that a fold leaves out."""
    from scipy.linalg import cho_solve, lapack

    values, roots = regressions.values, np.sqrt(regressions.weights)
    origin, y_origin, scale = middle(values), middle(regressions.y), regressions.fold_scale
    table = np.column_stack([np.ones(len(values)), values, regressions.y])
    table[:, 1:] -= np.append(origin, y_origin)
    table *= roots[:, None]
    products, solutions = table.T @ table, np.full((len(scale), len(origin) + 1), np.nan)
    for fold, units in enumerate(np.insert(1 / scale**2, 0, 0, axis=1)):
        left_out = np.delete(table, regressions.folds.split(fold)[0], axis=0)
        system = products[:-1] - left_out[:, :-1].T @ left_out
        system[np.diag_indices(len(system))] += regressions.alpha * units
        factor, failed = lapack.dpotrf(system[:, :-1])
        trace = products.diagonal()[1:-1] @ scale[fold] ** 2
        floor = CUTOFF_MARGIN * regressions.cutoff**2 * trace * units
        floor += SMALLEST_PIVOT * products.diagonal()[:-1]
        if not failed and (factor.diagonal() ** 2 > floor).all():
            solutions[fold] = cho_solve((factor, False), system[:, -1], check_finite=False)
    solutions[:, 0] += y_origin - solutions[:, 1:] @ origin
    return solutions


def _by_dual_form(regressions: FoldRegressions) -> np.ndarray:
    """From the products of rows, which the folds share unless each has its own scale."""
    origin, y, scale = middle(regressions.values), regressions.y, regressions.scale
    values, n_folds = regressions.values - origin, regressions.folds.n_folds
    duals, intercepts = np.zeros((n_folds, len(y))), np.full(n_folds, np.nan)
    for fold in range(n_folds):
        if fold == 0 or scale is not None:
            scaled = values if scale is None else values * scale[fold]
            products = scaled @ scaled.T
        train = regressions.folds.split(fold)[0]
        system = products[train][:, train]
        penalties = regressions.alpha / regressions.weights[train]
        if (penalties <= SMALLEST_PIVOT * system.diagonal()).any() or not regressions.alpha:
            continue
        system.flat[:: len(train) + 1] += penalties
        for_y, for_ones = np.linalg.solve(system, np.stack([y[train], np.ones(len(train))], 1)).T
        intercepts[fold] = for_y.sum() / for_ones.sum()  # which makes the duals sum to zero
        duals[fold, train] = for_y - intercepts[fold] * for_ones
    slopes = duals @ values * (1 if scale is None else scale**2)
    return np.column_stack([intercepts - slopes @ origin, slopes])


def _by_svd(regressions: FoldRegressions, folds: np.ndarray) -> np.ndarray:
    """For one fold. Where collinear columns leave a choice, it takes the shortest slopes."""
    train = regressions.folds.split(folds[0])[0]
    scale = 1 if regressions.scale is None else regressions.scale[folds[0]]
    values, y, weights = regressions.values[train], regressions.y[train], regressions.weights[train]
    center, mean = np.average(values, 0, weights), np.average(y, weights=weights)
    roots = np.sqrt(weights)
    left, singular, right = np.linalg.svd((values - center) * scale * roots[:, None], False)
    kept = singular > max(regressions.cutoff, np.finfo(float).eps) * singular[0]
    along = ((y - mean) * roots @ left * singular)[kept] / (singular[kept] ** 2 + regressions.alpha)
    slopes = along @ right[kept] * scale
    return np.append(mean - center @ slopes, slopes)


def _by_conjugate_gradients(regressions: FoldRegressions, folds: np.ndarray) -> np.ndarray:
    """For sparse values. The folds make one system, so that a pass over the values serves all."""
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import LinearOperator, cg

    values, transposed = regressions.values, regressions.values.T
    weights = np.zeros((values.shape[0], len(folds)))
    for place, fold in enumerate(folds):
        train = regressions.folds.split(fold)[0]
        weights[train, place] = regressions.weights[train]
    totals = weights.sum(axis=0)
    centers, means = transposed @ weights / totals, regressions.y @ weights / totals
    penalties = regressions.alpha / regressions.fold_scale[folds].T ** 2

    def times(flat: np.ndarray) -> np.ndarray:
        slopes = flat.reshape(centers.shape)
        outputs = values @ slopes
        outputs -= np.einsum("ij,ij->j", centers, slopes)
        outputs *= weights
        return (transposed @ outputs + penalties * slopes).ravel()

    right = transposed @ (weights * (regressions.y[:, None] - means))
    lengths = np.linalg.norm(right, axis=0)
    right /= np.where(lengths > 0, lengths, 1)  # so that every fold is solved as exactly
    spreads = np.maximum(transposed.power(2) @ weights - totals * centers**2, 0)
    system = LinearOperator((right.size, right.size), times, dtype=float)
    preconditioner = diags_array(1 / (spreads + penalties).ravel())
    flat, unfinished = cg(
        system, right.ravel(), rtol=regressions.tolerance, maxiter=5000, M=preconditioner
    )
    if unfinished:
        message = "ridge stopped short of its tolerance; scale the columns or raise alpha"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
    slopes = flat.reshape(centers.shape) * lengths
    return np.column_stack([means - (centers * slopes).sum(axis=0), slopes.T])
