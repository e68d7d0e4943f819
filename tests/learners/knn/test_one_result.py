"""Whole numbers make every distance exact, so each kernel must match a plain stable sort."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.model_selection import PredefinedSplit, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier

from swarm_ray.learners.knn import dense, table
from swarm_ray.learners.knn.sparse import SparseSpace
from tests.learners.reference import objective_for, random_corpus, random_table, shuffled_folds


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
    monkeypatch.setattr(table, "TREE_ROWS", 0 if kernel == "tree" else np.inf)
    monkeypatch.setattr(table, "TREE_SHARE", 2.0)
    trees = spy(table, "search_tree")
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
    monkeypatch.setattr(table, "TREE_ROWS", 0)
    trees = spy(table, "search_tree")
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


def test_a_file_sorted_by_class_gains_nothing():
    y = np.repeat([0, 1], [150, 50])
    runs = [
        objective_for(np.ones((200, 1)), y, "knn", seed=seed).evaluate(np.ones((1, 1), bool))
        for seed in range(30)
    ]
    # Voters are drawn from all rows: 3/4 * 3/4 + 1/4 * 1/4. The first rows alone would give 3/4.
    assert np.mean([scores.smooth for scores in runs]) == pytest.approx(0.625, abs=0.05)
