"""Which split a job gets by default, and whether that split's estimate is honest."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

from benchmarks import generated
from benchmarks.generated import generate
from benchmarks.problems import problem_of
from swarm_ray.config.assess import AssessOptions
from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.resampling import choose_resampling
from swarm_ray.resampling.folds import stratified_folds


def choose(X, y, split="auto", **known):
    matrix = X if isinstance(X, FeatureMatrix) else FeatureMatrix(X)
    return choose_resampling(
        matrix, problem_of(matrix, y).target, AssessOptions(split=split), **known
    )


def estimate(X, y, resampling):
    """Balanced accuracy of 5-NN."""
    X, splits = scale(X), resampling.folds(5, 0)
    hits = [KNeighborsClassifier().fit(X[a], y[a]).predict(X[b]) == y[b] for a, b in splits]
    labels = np.concatenate([y[test] for _, test in splits])
    return np.mean(np.bincount(labels, np.concatenate(hits)) / np.bincount(labels))


def parted(sources, resampling):
    """The share of tested rows whose source is in training too."""
    seen = [np.isin(sources[test], sources[train]) for train, test in resampling.folds(5, 0)]
    return np.concatenate(seen).mean()


@pytest.mark.parametrize("kind", [make.__name__ for make in generated.INDEPENDENT])
@pytest.mark.parametrize(("n_rows", "n_features"), [(60, 20), (300, 4), (1000, 12)])
def test_independent_rows_get_plain_shuffled_folds(kind, n_rows, n_features):
    for seed in range(3):
        job = generate(kind, n_rows, seed, n_features=n_features)
        resampling = choose(job.X, job.y)
        assert resampling.reason == "shuffled folds"
        np.testing.assert_equal(resampling.folds(5, seed), stratified_folds(job.y, 5, seed))


def test_sorting_by_the_target_or_by_a_feature_that_others_follow_is_not_drift():
    rng = np.random.default_rng(0)
    key = rng.normal(size=(800, 1))
    X = np.hstack([key, key**2, np.sin(3 * key), key + 0.1 * rng.normal(size=(800, 6))])
    y = X[:, 3] + 0.1 * rng.normal(size=800)
    for rows in (np.argsort(y), np.argsort(-key[:, 0]), np.argsort(key[:, 0].round())):
        X_sorted = np.column_stack([X, key.round()])[rows]
        assert choose(X_sorted, y[rows]).kind == "shuffled"
    rows = np.argsort(key[:, 0])
    assert choose(X[rows], (y[rows] > 0) * 1).kind == "shuffled"


def test_small_distant_classes_are_not_near_copies():
    rng = np.random.default_rng(0)
    y = rng.permutation(120) % 12
    assert (
        choose(rng.normal(size=(12, 30))[y] * 20 + rng.normal(size=(120, 30)), y).kind == "shuffled"
    )


@pytest.mark.parametrize("kind", ["copied", "near_copied", "oversampled", "grouped"])
@pytest.mark.parametrize("n_rows", [120, 600, 2500])
def test_related_rows_stay_on_one_side(kind, n_rows):
    job = generate(kind, n_rows, seed=1)
    resampling = choose(job.X, job.y)
    assert resampling.kind == "grouped"
    assert parted(job.sources, resampling) < 0.01
    inner = resampling.folds(5, 0)[0][0]
    assert parted(job.sources[inner], resampling.take(inner)) < 0.01


@pytest.mark.parametrize("make", generated.RELATED + generated.ORDERED)
def test_noise_scores_as_chance(make):
    jobs = [generate(make.__name__, 400, seed, noise=True) for seed in range(4)]
    default, shuffled = (
        np.mean([estimate(job.X, job.y, choose(job.X, job.y, split)) for job in jobs])
        for split in ("auto", "shuffled")
    )
    assert default < 0.58 < shuffled


def test_copies_are_found_in_categorical_sparse_and_incomplete_rows():
    rng = np.random.default_rng(0)
    sources = rng.integers(150, size=400)
    levels = rng.integers(3, size=(150, 16)).astype(np.float32)
    incomplete = np.where(rng.random((150, 6)) < 0.1, np.nan, rng.random((150, 6)))
    incomplete[:, 0] = np.nan
    for X in (levels, csr_matrix(levels), incomplete):
        assert parted(sources, choose(X[sources], sources % 2)) == 0


def test_lightly_edited_documents_stay_on_one_side():
    rng = np.random.default_rng(0)

    def documents(words):
        rows = np.repeat(np.arange(len(words)), words.shape[1])
        return csr_matrix((np.ones(words.size), (rows, words.ravel())), (len(words), 5000))

    words = (5000 ** rng.random((600, 40))).astype(int)
    assert choose(documents(words), np.arange(600) % 2).kind == "shuffled"
    sources = rng.integers(300, size=600)
    edited = np.where(rng.random(words.shape) < 0.05, words, words[sources])
    assert parted(sources, choose(documents(edited), sources % 2)) < 0.02


def test_an_interpolated_row_is_never_tested_nor_trained_on_without_its_parents():
    rng = np.random.default_rng(0)
    X, shares = rng.normal(size=(140, 12)), rng.uniform(0.1, 0.9, (60, 1))
    parents = 100 + np.array([rng.choice(40, 2, replace=False) for _ in range(60)])
    nearest = np.argsort(np.square(X[100:, None] - X[100:]).sum(axis=2), axis=1)
    parents[:, 1] = 100 + nearest[parents[:, 0] - 100, rng.integers(1, 4, 60)]
    X = np.vstack([X, shares * X[parents[:, 0]] + (1 - shares) * X[parents[:, 1]]])
    resampling = choose(X, np.repeat([0, 1], 100))
    for train, test in resampling.folds(5, 0) + resampling.holdout(0.25, 0):
        assert test.max() < 140
        assert np.array_equal(
            train[train >= 140] - 140, np.isin(parents, train).all(1).nonzero()[0]
        )


@pytest.mark.parametrize("n_rows", [100, 600, 5000])
def test_a_recording_is_split_in_runs(n_rows):
    job = generate("drifting", n_rows, seed=0)
    with_clock = np.column_stack([np.arange(n_rows), job.X])
    assert choose(job.X, job.y).reason.startswith("runs of rows, because neighbouring rows")
    assert choose(with_clock, job.y).kind == "runs"
    assert choose(job.X[:, 1:], job.X[:, 0]).kind == "runs"


def test_a_few_drifting_columns_among_many_are_enough():
    job = generate("drifting", 600, seed=0, noise=True, n_features=3)
    X = np.hstack([job.X, np.random.default_rng(0).normal(size=(600, 100))])
    assert choose(X, job.y).kind == "runs"


def test_adjacent_rows_of_one_group_are_not_drift():
    job = generate("grouped", 400, seed=0)
    rows = np.argsort(job.sources)
    assert choose(job.X[rows], job.y[rows]).kind == "grouped"
    assert choose(job.X[rows], job.y[rows], groups=job.sources[rows]).kind == "grouped"


@pytest.mark.parametrize("split", ["auto", "shuffled", "runs", "forward"])
def test_named_groups_hold_under_every_setting(split):
    job = generate("drifting", 300, seed=0)
    groups = np.random.default_rng(0).integers(40, size=300)
    assert parted(groups, choose(job.X, job.y, split, groups=groups)) == 0


def test_shuffled_looks_for_nothing_but_identical_documents():
    job = generate("copied", 90, seed=0)
    assert choose(job.X, job.y, "shuffled").kind == "shuffled"
    assert parted(job.sources, choose(job.X, job.y, "shuffled", content_keys=job.sources)) == 0


def test_copies_do_not_chain_named_groups_into_one():
    job = generate("copied", 300, seed=0)
    groups = np.arange(300) % 10
    resampling = choose(job.X, job.y, groups=groups)
    assert resampling.reason == "folds with each group kept together"
    assert len(resampling.folds(5, 0)) == 5


def test_the_eeg_estimate_is_what_the_rest_of_the_recording_gives(shared_data):
    frame = pd.read_csv(shared_data / "jobs" / "eeg.csv.gz")[::3]
    y, cut = pd.factorize(frame.pop("target"))[0], int(0.7 * len(frame))
    X = frame.to_numpy()[:cut]
    assert estimate(X, y[:cut], choose(X, y[:cut])) == pytest.approx(0.48, abs=0.07)


def test_clusters_flat_data_and_constant_rows_are_not_related_rows():
    rng = np.random.default_rng(2)
    clusters = 6 * rng.normal(size=(6, 8))[rng.integers(6, size=3000)] + rng.normal(size=(3000, 8))
    flat = rng.normal(size=(400, 2)) @ rng.normal(size=(2, 12))
    for X in (clusters, flat, np.ones((60, 3))):
        assert choose(X, rng.integers(2, size=len(X))).kind == "shuffled"


def test_oversampling_is_found_where_no_single_repeat_would_be_proof():
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(500, 8)) * 1.0, (np.arange(500) < 80) * 1
    sources = rng.permutation(np.r_[:500, rng.integers(80, size=340)])
    assert choose(X, y).kind == "shuffled"
    assert parted(sources, choose(X[sources], y[sources])) == 0


def with_category(X, levels):
    one_hot = np.eye(levels.max() + 1)[levels]
    owners = np.minimum(np.arange(X.shape[1] + one_hot.shape[1]), X.shape[1])
    return FeatureMatrix(np.hstack([X, one_hot]), owners)


@pytest.mark.parametrize("fill", [np.nan, "median", -1])
@pytest.mark.parametrize("n_rows", [80, 2400])
def test_blank_rows_are_not_copies(fill, n_rows):
    job, blank = generate("independent", n_rows, seed=0), np.arange(n_rows) % 4 == 0
    X = job.X.copy()
    X[blank] = np.median(X[~blank], axis=0) if fill == "median" else fill
    for matrix in (X, with_category(X, np.where(blank, 3, np.arange(n_rows) % 3))):
        assert choose(matrix, job.y).reason == "shuffled folds"
    if fill != -1:
        assert choose(X, job.y * ~blank).reason == "shuffled folds"


@pytest.mark.parametrize("n_known", [1, 2, 4])
@pytest.mark.parametrize("decimals", [0, 1, 6])
def test_mostly_blank_rows_are_not_near_copies(n_known, decimals):
    job = generate("independent", 800, seed=0)
    job.X[:, :n_known] = job.X[:, :n_known].round(decimals)
    job.X[::4, n_known:] = np.nan
    assert choose(job.X, job.y).reason == "shuffled folds"


def test_empty_documents_are_not_copies():
    rng = np.random.default_rng(0)
    keys = np.where(np.arange(400) % 4, np.arange(400), 0)
    X = csr_matrix((rng.random((400, 1000)) < 0.02) * (keys[:, None] > 0), dtype=float)
    assert choose(X, rng.integers(2, size=400), content_keys=keys).reason == "shuffled folds"


def test_blank_rows_hide_neither_copies_nor_drift():
    job, blank = generate("copied", 600, seed=0), np.arange(600) % 4 == 0
    job.X[blank] = np.nan
    resampling = choose(job.X, job.y)
    assert parted(np.where(blank, -1 - np.arange(600), job.sources), resampling) == 0
    assert len(set(resampling.units[blank])) == 150
    job = generate("drifting", 600, seed=0)
    job.X[blank] = np.nan
    assert choose(job.X, job.y).kind == "runs"


def test_one_row_that_was_copied_many_times_stays_on_one_side():
    job, sources = generate("independent", 300, seed=0), np.maximum(np.arange(300), 60)
    assert parted(sources, choose(job.X[sources], job.y[sources])) == 0


@pytest.mark.parametrize("jitter", [0.2, 1])
@pytest.mark.parametrize("seed", range(3))
def test_no_single_column_hides_the_order(seed, jitter):
    rng, row = np.random.default_rng(seed), np.arange(720)
    series = generated.Process(rng, 3, True).series(720, 3, 60)
    X, y = series[:, :2] + jitter * rng.normal(size=(720, 2)), series[:, 2]
    assert choose(X, y).kind == "runs"
    wild = np.where(rng.random(720) < 0.05, 1e9, rng.random(720))
    for column in (rng.random(720), wild, row % 2, row, row // 24, row % 24):
        assert choose(np.column_stack([X, column]), y).kind == "runs"
    for levels in (row % 24, rng.integers(30, size=720)):
        assert choose(with_category(np.column_stack([X, row // 24]), levels), y).kind == "runs"


def test_uneven_times_do_not_hide_a_few_drifting_columns():
    rng, job = np.random.default_rng(0), generate("drifting", 600, 0, noise=True, n_features=3)
    X = np.column_stack([rng.random(600).cumsum(), job.X, rng.normal(size=(600, 30))])
    assert choose(X, job.y).kind == "runs"
