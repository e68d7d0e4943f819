"""How far the KNN kernels are from what the machine can do, on the largest cases, and what
they take on 100,000 generated rows.

python -m benchmarks.kernel_limits
"""

import resource
import time
import timeit
from functools import partial

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.datasets import load_corpus, load_table
from benchmarks.markdown import heading, row
from benchmarks.problems import build_objective
from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.resampling.folds import stratified_folds


def seconds(function):
    function()
    return min(timeit.repeat(function, number=1, repeat=5))


def blas_rate():
    """float32 multiply-adds a second, on a product of the shape that suits BLAS best."""
    a, b = np.ones((2, 1500, 1500), np.float32)
    return 1500**3 / seconds(lambda: a @ b)


def memory_rate():
    """Bytes read a second, from an array far larger than the caches."""
    array = np.ones(2**26, np.float32)
    return array.nbytes / seconds(array.max)


def many_rows(n_rows=100_000, n_terms=10**6, length=40):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=n_rows)
    splits = stratified_folds(y, 10, 0)

    def measure(label, X, mask):
        objective = build_objective(FeatureMatrix(X), y, splits, "knn")
        started = time.perf_counter()
        objective.evaluate(mask[None])
        took, peak = (
            time.perf_counter() - started,
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
        )
        row(label, f"{mask.sum():,}", f"{took:.1f}", peak >> 10)

    heading("Data", "Columns", "Seconds", "The process's peak memory so far, MiB")
    measure("50 normal columns", rng.normal(size=(n_rows, 50)), np.arange(50) < 25)
    terms = (n_terms ** rng.random(n_rows * length)).astype(np.int32) - 1  # Zipf's law
    entries = (rng.random(len(terms)) + 0.1, terms, np.arange(n_rows + 1) * length)
    corpus = sparse.csr_array(entries, (n_rows, n_terms))
    measure("a million sparse terms", corpus, rng.random(n_terms) < 0.5)
    print()


def main():
    many_rows()
    multiply_adds, bandwidth = blas_rate(), memory_rate()
    print(
        f"BLAS: {multiply_adds / 1e9:.0f} G multiply-adds/s. Memory: {bandwidth / 1e9:.0f} GB/s.\n"
    )
    heading("Set", "Ours, ms", "Products at the BLAS rate, ms", "Distances read from memory, ms")
    for name, load in ("madelon", load_table), ("magic", load_table), ("r8", load_corpus):
        X, y = load(name)
        mask = np.random.default_rng(0).permutation(X.shape[1]) < X.shape[1] // 2
        objective = build_objective(FeatureMatrix(X), y, stratified_folds(y, 10, 0), "knn")
        ours = seconds(partial(objective.evaluate, mask[None]))
        rows = X[:, mask].getnnz(axis=0) if name == "r8" else np.full(mask.sum(), len(y))
        products = (rows.astype(float) ** 2).sum() / 2  # each pair of rows once, zeros skipped
        distance_bytes = 4 * len(y) ** 2 / 2
        times = ours, products / multiply_adds, distance_bytes / bandwidth
        row(name, *(f"{1e3 * each:.1f}" for each in times))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
