"""Whole numbers make every distance exact, so each kernel must match a plain stable sort."""

import itertools
import pickle
import sys

import numpy as np
import pytest
from numba.extending import is_jitted
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.model_selection import PredefinedSplit, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

from swarm_ray.learners.knn import dense, sparse_batch
from swarm_ray.learners.knn.sparse import SparseSpace, _Searcher
from tests.learners.reference import (
    objective_for,
    random_corpus,
    random_masks,
    random_table,
    shuffled_folds,
)


def vote_shares(X, y, splits, mask, metric, seed):
    X = (X.toarray() if sparse.issparse(X) else X)[:, mask]
    order = np.random.default_rng(seed).permutation(len(y))
    shares = []
    for train, test in splits:
        train = order[np.isin(order, train)]
        nearest = cdist(X[test], X[train], metric).argsort(kind="stable")[:, :5]
        shares.append((y[train[nearest]] == y[test, None]).mean())
    return shares


def children(parent, count, most_changes, seed):
    rng = np.random.default_rng(seed)
    masks = np.tile(parent, (count, 1))
    for index, mask in enumerate(masks):
        mask[rng.choice(len(parent), index % (most_changes + 1), replace=False)] ^= True
    return masks


def splits_of(kind, y):
    if kind == "folds":
        return shuffled_folds(y)
    if kind == "holdout":
        return list(ShuffleSplit(1, test_size=0.3, train_size=0.6, random_state=0).split(y))
    some_rows = PredefinedSplit(np.arange(len(y) - 30) % 4 - 1)  # some only train, some are unused
    return list(some_rows.split())


@pytest.fixture
def spy(monkeypatch):
    def watch(owner, name):
        results, original = [], getattr(owner, name)

        def watched(*arguments):
            results.append(original(*arguments))
            return results[-1]

        monkeypatch.setattr(owner, name, watched)
        return results

    return watch


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
@pytest.mark.parametrize("kind", ["folds", "holdout", "partial"])
@pytest.mark.parametrize("kernel", ["all pairs", "tree", "sparse"])
def test_ties_go_by_the_seeded_order(kernel, kind, metric, monkeypatch, spy):
    if kernel == "sparse":
        X, y = random_corpus(0, n_rows=333, n_terms=60, length=1)
        X.data = np.ceil(X.data)
    else:
        X, y = random_table(0, n_rows=700, n_columns=4)
        X = np.round(2 * X)
    monkeypatch.setattr(dense, "TREE_ROWS", 0 if kernel == "tree" else np.inf)
    monkeypatch.setattr(dense, "TREE_SHARE", 2.0)
    trees = spy(dense, "search_tree")
    masks = np.arange(X.shape[1]) < np.array([[1], [3], [60]])
    splits = splits_of(kind, y)
    objective = objective_for(X, y, KNeighborsClassifier(metric=metric), splits, seed=7)
    expected = [vote_shares(X, y, splits, mask, metric, 7) for mask in masks]
    np.testing.assert_allclose(objective.evaluate(masks).smooth_folds, expected, rtol=1e-12)
    assert trees == [True] * 3 * (kernel == "tree")


def test_a_tree_that_prunes_nothing_gives_way(monkeypatch, spy):
    X, y = random_table(1, n_rows=400, n_columns=30)
    mask = np.ones((1, 30), bool)
    expected = objective_for(X, y, "knn").evaluate(mask).values
    monkeypatch.setattr(dense, "TREE_ROWS", 0)
    trees = spy(dense, "search_tree")
    assert (objective_for(X, y, "knn").evaluate(mask).values == expected).all()
    assert trees == [False]


def assert_batch_changes_nothing(X, y, estimator, masks, splits):
    alone = objective_for(X, y, estimator, splits)
    expected = np.concatenate([alone.evaluate(mask[None]).values for mask in masks])
    together = objective_for(X, y, estimator, splits)
    assert (together.evaluate(masks).values == expected).all()
    assert (together.evaluate(masks[-4:]).values == expected[-4:]).all()  # from the kept parent


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("columns", ["real", "tied but for rounding", "unequal", "nearly constant"])
def test_dense_masks_near_a_parent_score_as_they_do_alone(columns, metric, spy):
    X, y = random_table(2, n_rows=900, n_columns=48)
    X = {
        "real": X,
        "tied but for rounding": np.round(X / 2) * 0.1,
        "unequal": X * np.logspace(-3, 3, 48),
        "nearly constant": (X > 3.2).astype(float),
    }[columns]
    searches = spy(dense, "search_children")
    masks = children(np.arange(48) % 3 > 0, 15, 4, seed=2)
    estimator = KNeighborsClassifier(weights="distance", metric=metric)
    assert_batch_changes_nothing(X, y, estimator, masks, splits_of("partial", y))
    assert len(searches) == 2
    assert columns != "real" or searches[0][1].all()


def test_dropping_a_column_that_drowns_the_rest_scores_as_it_does_alone(spy):
    X, y = random_table(4, n_rows=900, n_columns=48)
    X[:, 1] *= 1e5  # the parent's float32 distances keep no trace of the other columns
    searches = spy(dense, "search_children")
    masks = children(np.arange(48) % 3 > 0, 12, 1, seed=4)
    masks[1::4, 1] = False
    assert_batch_changes_nothing(X, y, KNeighborsClassifier(), masks, shuffled_folds(y))
    assert searches


@pytest.mark.parametrize("kind", ["folds", "partial"])
@pytest.mark.parametrize("metric", ["name", "euclidean", "manhattan", "cosine"])
def test_sparse_masks_near_a_parent_score_as_they_do_alone(metric, kind, spy):
    X, y = random_corpus(3, n_rows=500, n_terms=80, length=1.5)
    searches = spy(SparseSpace, "search_near")
    masks = children(np.arange(80) % 2 > 0, 40, 3, seed=3)
    estimator = (
        "knn" if metric == "name" else KNeighborsClassifier(weights="distance", metric=metric)
    )
    assert_batch_changes_nothing(X, y, estimator, masks, splits_of(kind, y))
    assert len(searches) == 2


@pytest.mark.parametrize("kind", ["folds", "holdout", "partial"])
@pytest.mark.parametrize("metric", ["name", "euclidean", "cosine", "scaled"])
def test_long_documents_score_in_a_batch_as_they_do_alone(metric, kind, monkeypatch, spy):
    X, y = random_corpus(5, n_rows=150, n_terms=400, length=12)
    X = sparse.vstack([X[:-20], X[:15], 0 * X[:5]], "csr")  # with copies, and empty rows
    monkeypatch.setattr(sparse_batch, "BLOCK_ROWS", 50)
    batches = spy(SparseSpace, "_search_batch")
    masks = random_masks(5, 400, 21, 0.85)
    masks[3, :300] = False  # leaves the rows short
    masks[:, 0] ^= np.arange(21) % 2 == 0
    estimator = {
        "name": "knn",
        "euclidean": KNeighborsClassifier(weights="distance"),
        "cosine": KNeighborsClassifier(weights="distance", metric="cosine"),
        "scaled": make_pipeline(MaxAbsScaler(), KNeighborsClassifier(weights="distance")),
    }[metric]
    assert_batch_changes_nothing(X, y, estimator, masks, splits_of(kind, y))
    assert max(map(len, batches)) == 16


@pytest.mark.parametrize("kind", ["folds", "holdout", "partial"])
@pytest.mark.parametrize("estimator", ["knn", KNeighborsClassifier(weights="distance")])
def test_a_mask_too_many_for_a_batch_scores_from_its_twin_as_it_does_alone(estimator, kind, spy):
    X, y = random_corpus(5, n_rows=400, n_terms=900, length=12)
    batches, searches = spy(SparseSpace, "_search_batch"), spy(_Searcher, "search_near")
    masks = random_masks(5, 900, 18, 0.6)
    masks[[9, 17]] = masks[2]
    masks[[9, 17, 17], [700, 700, 800]] ^= True  # 9 is near 2, and 17 is near 9
    assert_batch_changes_nothing(X, y, estimator, masks, splits_of(kind, y))
    assert [len(batch) for batch in batches] == [16]
    assert len(searches) == (0 if kind == "holdout" else 2)


def test_a_parent_serves_no_child_whose_sums_are_rounded_otherwise(monkeypatch, spy):
    X, y = random_corpus(6, n_rows=150, n_terms=400, length=6)
    parent = np.arange(400) % 5 > 0
    # Dropping a column now makes the rows short.
    monkeypatch.setattr("swarm_ray.learners.knn.sparse.LONG_ROW", (X[:, parent].nnz - 0.5) / 150)
    searches = spy(SparseSpace, "search_near")
    estimator = KNeighborsClassifier(weights="distance", metric="cosine")
    assert_batch_changes_nothing(X, y, estimator, children(parent, 30, 1, 6), shuffled_folds(y))
    assert 0 < len(searches[0]) < 30


def test_read_only_arrays_compile_no_second_kernel():
    """Ray gives each worker the validator with read-only arrays."""
    tables = random_table(7, 900, 24), random_table(7, 1600, 3), random_corpus(7, length=12)
    for (X, y), name in itertools.product(tables, ["knn", "nb"]):
        objective, buffers = objective_for(X, y, name), []
        pickled = pickle.dumps(objective, protocol=5, buffer_callback=buffers.append)
        shared = pickle.loads(pickled, buffers=[bytes(buffer.raw()) for buffer in buffers])
        width = X.shape[1]
        for masks in random_masks(7, width, 16), children(np.arange(width) > 0, 8, 1, seed=7):
            np.testing.assert_array_equal(*(o.evaluate(masks).values for o in (objective, shared)))
    owners = tuple(f"swarm_ray.learners.{name}" for name in ("knn", "bayes", "empty_rows"))
    variants = {
        name: len(kernel.signatures)
        for module in list(sys.modules)
        if module.startswith(owners)
        for name, kernel in vars(sys.modules[module]).items()
        if is_jitted(kernel) and kernel.targetoptions.get("nogil")
    }
    assert max(variants.values()) == 1, variants


def test_a_file_sorted_by_class_gains_nothing():
    y = np.repeat([0, 1], [150, 50])
    runs = [
        objective_for(np.ones((200, 1)), y, "knn", seed=seed).evaluate(np.ones((1, 1), bool))
        for seed in range(30)
    ]
    # Voters are drawn from all rows: 3/4 * 3/4 + 1/4 * 1/4. The first rows alone would give 3/4.
    assert np.mean([scores.smooth for scores in runs]) == pytest.approx(0.625, abs=0.05)
