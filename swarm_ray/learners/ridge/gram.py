"""The normal equations. Given each fold's Gram matrix, a subset costs a Cholesky factorisation.

A Gram matrix holds the weighted products of the columns [1, values, y], measured from an origin.
Only its lower triangle is read.
"""

from typing import NamedTuple, Self

import numpy as np

from swarm_ray.core.matrix import is_sparse
from swarm_ray.kernels.folds import TRAIN_ONLY
from swarm_ray.kernels.jit import helper, jit, readonly
from swarm_ray.learners.ridge.regression import FoldRegressions, middle

SMALLEST_PIVOT = 1e-9  # of its diagonal entry; below it, too few digits are left
CUTOFF_MARGIN = 1e3  # a pivot only bounds the smallest eigenvalue from above
ROWS_AT_ONCE = 4096
_VECTOR_SUMS = {"reassoc", "contract"}


def gram_bytes(n_folds: int, n_columns: int) -> int:
    return 16 * (n_folds + 1) * (n_columns + 2) ** 2


class Grams(NamedTuple):
    train: np.ndarray  # (folds, columns + 2, columns + 2)
    test: np.ndarray
    origin: np.ndarray  # of the columns, and last of y
    scale: np.ndarray  # (folds, columns)
    alpha: float
    cutoff: float

    @classmethod
    def of(cls, regressions: FoldRegressions) -> Self:
        values, folds = regressions.values, regressions.folds
        size = values.shape[1] + 2
        origin = np.append(np.zeros(size - 2), middle(regressions.y))
        if not is_sparse(values):
            origin[:-1] = middle(values)
        train, test = np.empty((2, folds.n_folds, size, size))
        for number, roles in enumerate(folds.fold_of_row):
            first, end = folds.first_fold[number : number + 2]
            # The rows that train every fold of the round make a last block.
            block_of_row = np.where(roles == TRAIN_ONLY, end, roles).astype(np.int64) - first
            blocks = np.zeros((end - first + 1, size, size))
            _add_products(regressions, origin, block_of_row, blocks)
            test[first:end] = blocks[:-1]
            _sum_others(blocks.reshape(len(blocks), -1), train[first:end].reshape(end - first, -1))
        return cls(
            train, test, origin, regressions.fold_scale, regressions.alpha, regressions.cutoff
        )

    def coefficients(self, columns: np.ndarray) -> np.ndarray:
        solutions = self._solve(columns)[0]
        solutions[:, 0] += self.origin[-1] - solutions[:, 1:-1] @ self.origin[columns]
        return solutions[:, :-1]

    def squared_errors(self, columns: np.ndarray) -> np.ndarray:
        """Each fold's weighted sum over its test rows, or NaN."""
        return self._solve(columns)[1]

    def _solve(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        arrays = map(readonly, (self.train, self.test, self.scale))
        return _solve_folds(*arrays, self.alpha, self.cutoff, columns)


def _add_products(
    regressions: FoldRegressions, origin: np.ndarray, block_of_row: np.ndarray, blocks: np.ndarray
) -> None:
    values, y, weights = regressions.values, regressions.y - origin[-1], regressions.weights
    if is_sparse(values):
        rows = values.tocsr()
        starts, indices = rows.indptr.astype(np.int64), rows.indices.astype(np.int64)
        stored = map(readonly, (rows.data, y, weights))
        _add_sparse_products(starts, indices, *stored, block_of_row, blocks)
        return
    order = np.argsort(block_of_row, kind="stable")
    bounds = np.searchsorted(block_of_row[order], np.arange(len(blocks) + 1)).tolist()
    for start in range(bounds[0], len(order), ROWS_AT_ONCE):
        rows = order[start : start + ROWS_AT_ONCE]
        table = np.column_stack([np.ones(len(rows)), values[rows] - origin[:-1], y[rows]])
        table *= np.sqrt(weights[rows, None])
        for block in range(block_of_row[rows[0]], block_of_row[rows[-1]] + 1):
            own = table[max(bounds[block] - start, 0) : bounds[block + 1] - start]
            blocks[block] += own.T @ own


@jit(_nrt=False)
def _add_sparse_products(
    starts: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    block_of_row: np.ndarray,
    blocks: np.ndarray,
) -> None:
    """For CSR rows with sorted indices."""
    for row in range(len(y)):
        if block_of_row[row] < 0:
            continue
        gram, weight = blocks[block_of_row[row]], weights[row]
        gram[0, 0] += weight
        gram[-1, 0] += weight * y[row]
        gram[-1, -1] += weight * y[row] * y[row]
        for at in range(starts[row], starts[row + 1]):
            line, weighted = indices[at] + 1, weight * data[at]
            gram[line, 0] += weighted
            gram[-1, line] += weighted * y[row]
            for other in range(starts[row], at + 1):
                gram[line, indices[other] + 1] += weighted * data[other]


@jit(_nrt=False)
def _sum_others(blocks: np.ndarray, sums: np.ndarray) -> None:
    """For each block but the last, the sum of all the others. It overwrites `blocks`.

    Subtracting a block from the total would lose the other rows' digits to an outlier in it.
    """
    for block in range(len(sums) - 1, -1, -1):
        own, later, total = blocks[block], blocks[-1], sums[block]
        for at in range(len(own)):
            total[at] = later[at]
            later[at] += own[at]
    for block in range(1, len(sums)):
        own, earlier, total = blocks[block], blocks[block - 1], sums[block]
        for at in range(len(own)):
            total[at] += earlier[at]
            own[at] += earlier[at]


@jit(fastmath=_VECTOR_SUMS)
def _solve_folds(
    train: np.ndarray,
    test: np.ndarray,
    scale: np.ndarray,
    alpha: float,
    cutoff: float,
    columns: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each fold's [intercept, slopes, -1], whose product with a row is its error, and the sum of
    those errors' squares."""
    size = len(columns) + 2
    lines, factor = np.empty(size, np.uint64), np.empty((size, size))
    solutions, errors = np.empty((len(train), size)), np.empty(len(train))
    lines[0], lines[-1] = 0, train.shape[1] - 1
    for at in range(len(columns)):
        lines[at + 1] = columns[at] + 1
    for fold in range(len(train)):
        solution = solutions[fold]
        _factorise(train[fold], lines, scale[fold], alpha, cutoff, factor)
        for i in range(size - 1):
            solution[i] = factor[-1, i]
        solution[-1] = -1.0
        for i in range(size - 2, -1, -1):
            value = solution[i] = solution[i] * factor[i, i]
            for j in range(i):
                solution[j] -= value * factor[i, j]
        error = 0.0
        for i in range(size):
            products, before = test[fold, lines[i]], 0.0
            for j in range(i):
                before += products[lines[j]] * solution[j]
            error += solution[i] * (2 * before + products[lines[i]] * solution[i])
        errors[fold] = 0.0 if error < 0 else error
    return solutions, errors


@helper(_nrt=False, fastmath=_VECTOR_SUMS)
def _factorise(
    gram: np.ndarray,
    lines: np.ndarray,
    scale: np.ndarray,
    alpha: float,
    cutoff: float,
    factor: np.ndarray,
) -> None:
    """Cholesky's factor of the penalised `lines`, with its diagonal inverted.

    Its last line, for y, comes out as the forward substitution. An unsafe pivot becomes NaN.
    """
    size, trace = len(lines), 0.0
    for line in lines[1:-1]:
        trace += gram[line, line] * scale[np.int64(line) - 1] ** 2
    for j in range(size - 1):
        line, own = lines[j], factor[j]
        unit = 1 / scale[np.int64(line) - 1] ** 2 if j else 0.0
        pivot = gram[line, line] + alpha * unit
        floor = max(SMALLEST_PIVOT * pivot, CUTOFF_MARGIN * cutoff**2 * trace * unit)
        for k in range(j):
            pivot -= own[k] * own[k]
        inverse = own[j] = 1 / np.sqrt(pivot) if pivot > floor else np.nan
        for i in range(j + 1, size):
            other, rest = factor[i], gram[lines[i], line]
            for k in range(j):
                rest -= other[k] * own[k]
            other[j] = rest * inverse
