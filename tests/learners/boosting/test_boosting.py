import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import (
    ExtraTreesRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.model_selection import KFold, TimeSeriesSplit

from benchmarks.problems import build_objective, fit_learner, problem_of, rank, reloaded
from swarm_ray.config.learners import BoostingOptions
from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.errors import InputError
from swarm_ray.learners.base import Training
from swarm_ray.learners.boosting import Boosting, gains, load
from swarm_ray.learners.boosting.booster import Booster
from swarm_ray.learners.boosting.learner import growth_for
from swarm_ray.learners.saved import Saved
from swarm_ray.tasks import Classification, Regression, Target

EXACT = {"row_share": 1, "bins": 32, "leaf_rows": 1, "learning_rate": 0.2}


def boosting(**options):
    return Boosting(BoostingOptions(**options))


def table(n_rows=400, n_classes=0, gaps=0.0, seed=0):
    """Few distinct values, so that every way of binning agrees."""
    rng = np.random.default_rng(seed)
    X = rng.integers(-3, 4, (n_rows, 5)).astype(float)
    y = X[:, 0] * X[:, 1] + 2 * X[:, 2] + rng.normal(size=n_rows)
    X[:, :4][rng.random((n_rows, 4)) < gaps] = np.nan
    return X, y.argsort().argsort() * n_classes // n_rows if n_classes else y


def folds(n_rows):
    return list(KFold(3, shuffle=True, random_state=0).split(np.arange(n_rows)))


def scores(X, y, new=None, weights=None, **options):
    problem = problem_of(X, y, weights=weights)
    model = boosting(**options).train(problem)
    return model.predict(problem.matrix.values if new is None else new).scores


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_trees_are_those_of_scikit_learn(n_classes, gaps):
    X, y = table(n_classes=n_classes, gaps=gaps)
    weights = np.random.default_rng(1).uniform(0.8, 1.2, len(y))
    kind = HistGradientBoostingClassifier if n_classes else HistGradientBoostingRegressor
    twin = kind(
        max_iter=3, max_leaf_nodes=5, learning_rate=0.2, min_samples_leaf=1, l2_regularization=1
    ).fit(X, y, weights / weights.mean())
    expected = twin.predict_proba(X) if n_classes else twin.predict(X)[:, None]
    ours = scores(X, y, weights=weights, trees=3, leaves=5, l2=1, **EXACT)
    np.testing.assert_allclose(ours, expected, atol=1e-3)


def with_category(n_levels=6, n_rows=600):
    """Its columns lie on both sides of a number's, and some rows have no level."""
    rng = np.random.default_rng(0)
    levels, number = rng.integers(-1, n_levels, n_rows), rng.integers(0, 9, n_rows)
    X = np.insert((levels[:, None] == np.arange(n_levels)).astype(float), 2, number, axis=1)
    y = rng.normal(size=n_levels + 1)[levels] * (number - 3) + rng.normal(size=n_rows)
    return FeatureMatrix(X, np.insert(np.zeros(n_levels, int), 2, 1)), y


@pytest.mark.parametrize("n_levels", [6, 300])
def test_a_category_splits_as_its_columns_would(n_levels):
    matrix, y = with_category(n_levels)
    options = EXACT | {"trees": 3, "leaves": 4}
    np.testing.assert_allclose(scores(matrix, y, **options), scores(matrix.values, y, **options))


def test_a_group_that_is_no_category_keeps_its_columns():
    X, y = table()
    X = (X > 0).astype(float)
    grouped = FeatureMatrix(X, np.array([0, 1, 0, 1, 0]))
    np.testing.assert_array_equal(scores(grouped, y), scores(X, y))


def test_sparse_values_give_the_trees_of_dense_ones():
    X, y = table()
    X = np.hstack([np.zeros((len(y), 20)), X.clip(-1, 1)])
    X[:, :19] = np.random.default_rng(0).random((len(y), 19)) < 0.1
    options = EXACT | {"trees": 5, "leaves": 4}
    np.testing.assert_allclose(scores(sparse.csr_matrix(X), y, **options), scores(X, y, **options))


@pytest.mark.parametrize("kind", ["gaps", "classes", "category", "sparse", "forest"])
def test_cross_validation_predicts_as_a_model_of_the_training_rows(kind):
    X, y = table(n_classes=3 * (kind in ("classes", "forest")), gaps=0.1 * (kind == "gaps"))
    if kind == "category":
        X, y = with_category()
    if kind == "sparse":
        X = sparse.csr_matrix(X.clip(-1, 1))
    problem = problem_of(X, y, TimeSeriesSplit(2).split(y))
    learner = boosting(trees=5, leaves=6, forest=kind == "forest", **EXACT)
    _, predicted = learner.cross_predict(problem)
    expected = [
        learner.train(problem.take(train)).predict(problem.matrix.values[test]).scores
        for train, test in problem.splits
    ]
    np.testing.assert_allclose(predicted, np.concatenate(expected), atol=1e-4)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_forest_gives_a_leaf_the_mean_of_its_rows(n_classes):
    X, y = table(n_classes=n_classes)
    side = X[:, 0] + X[:, 2] > 2
    outputs = np.eye(n_classes)[y] if n_classes else y[:, None]
    expected = np.where(side[:, None], outputs[side].mean(axis=0), outputs[~side].mean(axis=0))
    found = scores(side[:, None].astype(float), y, forest=True, l2=0)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_forest_is_as_accurate_as_extra_trees():
    (X, y), (new, truth) = table(), table(seed=1)
    twin = ExtraTreesRegressor(30, random_state=0).fit(X, y).predict(new)
    ours = scores(X, y, new, forest=True)[:, 0]
    assert np.mean((ours - truth) ** 2) < 1.1 * np.mean((twin - truth) ** 2)


def test_a_fold_never_sees_its_own_targets():
    X, y = table()
    splits = folds(len(y))[:1]
    changed = y.copy()
    changed[splits[0][1]] = 1e6
    first, second = (boosting().cross_predict(problem_of(X, each, splits)) for each in (y, changed))
    np.testing.assert_array_equal(first[1], second[1])


def test_scores_depend_on_neither_batch_nor_thread():
    X, y = table(n_classes=2, gaps=0.1)
    objective = build_objective(X, y, folds(len(y)), "boosting")
    masks = np.random.default_rng(0).random((8, 5)) < 0.6
    copy = pickle.loads(pickle.dumps(objective))
    with ThreadPoolExecutor(4) as pool:
        alone = [each.values[0] for each in pool.map(copy.evaluate, masks[:, None])]
    np.testing.assert_array_equal(objective.evaluate(masks).values, alone)


@pytest.mark.parametrize("unit, offset", [(1e-30, 0), (1e30, 0), (1, 1e9)])
def test_the_unit_of_a_numeric_target_does_not_matter(unit, offset):
    X, y = table()
    moved = (scores(X, y * unit + offset, trees=5) - offset) / unit
    np.testing.assert_allclose(moved, scores(X, y, trees=5), atol=1e-3)


def test_a_wild_target_leaves_the_other_rows_alone():
    (X, y), (new, truth) = table(1000), table(seed=1)
    y[0] = 1e15
    assert np.mean((scores(X, y, new)[:, 0] - truth) ** 2) < 0.15 * truth.var()


def test_rare_claims_among_zeros_are_not_clipped():
    y = np.append(np.zeros(4945), np.linspace(1, 100, 55))
    found = scores((y > 0).astype(float)[:, None], y)
    assert found[-1, 0] == pytest.approx(50, rel=0.1)


@pytest.mark.parametrize("seed", range(30))
def test_the_saved_trees_send_every_row_where_the_fit_did(seed):
    rng = np.random.default_rng(seed)
    n_rows, n_classes = rng.choice([2, 9, 64, 300]), rng.choice([0, 2, 3])
    X = rng.standard_cauchy((n_rows, rng.choice([1, 5, 17, 40]))).round(rng.integers(3))
    X[rng.random(X.shape) < rng.choice([0.1, 0.9, 1])] = 0 if seed % 2 else np.nan
    y = rng.integers(n_classes, size=n_rows) if n_classes else rng.standard_cauchy(n_rows)
    values, weights = sparse.csr_matrix(X) if seed % 4 == 1 else X, rng.lognormal(size=n_rows)
    options = BoostingOptions(trees=4, leaves=128, bins=rng.choice([2, 255]), forest=seed % 3 == 0)
    task = Classification(np.arange(n_classes)) if n_classes else Regression()
    training = Training(values, Target(task, y, weights), seed, 1 << 30, False)
    booster, mask = (
        Booster(training, growth_for(options, training), task.loss),
        np.ones(X.shape[1], bool),
    )
    fitted = booster.scores(*booster.prepare(booster.bins.variables(mask)), np.ones(n_rows, bool))
    found = load(Saved(booster.fit(mask).state(), task, len(mask), False)).predict(values)[1]
    np.testing.assert_allclose(found, task.loss.inverse_link(fitted), atol=1e-4, equal_nan=False)


def test_constant_and_empty_columns_give_the_class_shares():
    X = np.column_stack([np.ones(40), np.full(40, np.nan)])
    found = scores(X, np.arange(40) // 30, row_share=1)
    np.testing.assert_allclose(found, [[0.75, 0.25]] * 40, atol=1e-4)


def test_a_gap_is_information():
    y = np.arange(100) % 2
    found = scores(np.where(y, np.nan, 1.0)[:, None], y, np.array([[np.nan], [1], [1e300]]))
    assert found.argmax(axis=1).tolist() == [1, 0, 0]


def test_twenty_rows_are_enough():
    X = np.arange(20.0)[:, None]
    assert (scores(X, np.arange(20) // 10).argmax(axis=1) == np.arange(20) // 10).all()


def test_a_hundred_classes_of_which_one_is_missing_from_a_fold():
    y = np.append(np.arange(99).repeat(20), 99)
    X = np.column_stack([y // 10, y % 10]).astype(float)
    rows, found = boosting(trees=20).cross_predict(problem_of(X, y, folds(len(y))))
    assert (found.argmax(axis=1) == y[rows]).mean() > 0.95
    assert found[y[rows] == 99, 99] < 1e-6


def test_a_mask_that_does_not_fit_in_memory_is_refused():
    X = np.random.default_rng(0).random((100, 2000))
    objective = build_objective(X, X[:, 0], folds(100), "boosting", memory_budget=1 << 20)
    assert objective.evaluate(np.arange(2000)[None] < 2).values.min() > 0.8
    with pytest.raises(InputError, match="worker-memory"):
        objective.evaluate(np.ones((1, 2000), bool))


def test_gains_go_to_the_columns_that_matter():
    X, y = table()
    found = gains(boosting().raw_training(problem_of(X, y)))
    assert found[:3].min() > 3 * found[3:].max()
    assert found[2] == pytest.approx(np.abs(2 * X[:, 2]).mean(), rel=0.15)


def test_the_ranking_finds_a_product_a_category_and_a_gap_among_noise():
    rng = np.random.default_rng(0)
    X, levels = rng.normal(size=(1000, 30)), rng.integers(0, 4, 1000)
    is_gap = rng.random(1000) < 0.3
    y = 2 * X[:, 5] * X[:, 9] + levels % 2 + is_gap + rng.normal(size=1000)
    X[is_gap, 20] = np.nan
    matrix = FeatureMatrix(np.hstack([X, np.eye(4)[levels]]), np.arange(34).clip(max=30))
    assert set(rank("boosting", matrix, y)[:4]) == {5, 9, 20, 30}


def test_a_saved_model_predicts_the_same_and_is_checked():
    X, y = table(n_classes=3, gaps=0.1)
    model = fit_learner(X, y, "boosting")
    state = model.state()
    loaded = reloaded(model, X, state)
    np.testing.assert_array_equal(loaded.predict(X).scores, model.predict(X).scores)
    for name, change in [("column", 5), ("left", -1), ("right", 10**6), ("roots", -1)]:
        with pytest.raises(ValueError, match=r"out of range|before its parent"):
            reloaded(model, X, state | {f"model.{name}": state[f"model.{name}"] + change})
    with pytest.raises(ValueError, match="wrong shape"):
        reloaded(model, X, state | {"model.value": state["model.value"][1:]})
