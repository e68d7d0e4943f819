from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, softmax

from benchmarks.problems import fit_learner, problem_of, reloaded
from swarm_ray.config.learners import LearnerOptions
from swarm_ray.learners import make_learner
from swarm_ray.tasks import Regression, Survival, Target
from swarm_ray.tasks.follow_up import signed_times
from swarm_ray.tasks.numeric_losses import Pinball, Tweedie
from tests.learners.reference import shuffled_folds

ADDITIVE = LearnerOptions(model="additive")


def known_shapes(rng, n_rows=6000):
    X = rng.uniform(-1, 1, (n_rows, 3))
    X[rng.random(n_rows) < 0.15, 0] = np.nan
    return X, np.nan_to_num(X[:, 0], nan=-1) + np.cos(3 * X[:, 1])


def drawn(name, rng, signal):
    """A target, and the best scores that a model could give."""
    if name == "classes":
        shares = softmax(np.c_[signal, -signal, 0 * signal], axis=1)
        y = (shares.cumsum(axis=1) < rng.random((len(signal), 1))).sum(axis=1)
        return problem_of(np.c_[signal], y).target, shares
    if name == "two classes":
        y = (rng.random(len(signal)) < expit(signal - 2)).astype(int)
        return problem_of(np.c_[signal], y).target, expit(np.c_[2 - signal, signal - 2])
    noise, means = rng.normal(size=len(signal)), np.exp(signal)
    times = signed_times(rng.exponential(1 / means), rng.random(len(signal)) < 0.8)
    task, y, best = {
        "squared": (Regression(), 1e6 + 50 * (signal + noise), 1e6 + 50 * signal),
        "quantile": (Regression(Pinball(0.9)), signal + noise, signal + 1.2816),
        "poisson": (Regression(Tweedie(1.0)), rng.poisson(means).astype(float), means),
        "gamma": (Regression(Tweedie(2.0)), rng.gamma(2, means / 2), means),
        "survival": (Survival.of(abs(times), times > 0, None), times, signal - signal.mean()),
    }[name]
    return Target(task, y), best[:, None]


@pytest.mark.parametrize(
    "name", ["two classes", "classes", "squared", "quantile", "poisson", "gamma", "survival"]
)
def test_it_finds_known_shapes_in_the_search_and_in_the_fit(name):
    rng = np.random.default_rng(0)
    X, signal = known_shapes(rng)
    target, best = drawn(name, rng, signal)
    problem = replace(problem_of(X, signal, shuffled_folds(signal)), target=target)
    learner = make_learner("additive", target.task, False)
    for scores in (learner.train(problem).predict(X).scores, learner.cross_predict(problem)[1]):
        assert np.mean((scores - best) ** 2) < 0.08 * best.var(axis=0).mean()


@pytest.mark.parametrize("seed", range(20))
def test_awkward_tables_give_a_sum_of_shapes_that_can_be_saved(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_cauchy((rng.choice([3, 40, 300]), 4)).round(rng.integers(3))
    X *= 10.0 ** rng.integers(-40, 40, 4) if seed % 3 else 1
    X[rng.random(X.shape) < rng.choice([0.1, 0.9, 1])] = 0 if seed % 2 else np.nan
    y, values = rng.standard_cauchy(len(X)), sparse.csr_matrix(X) if seed % 4 == 1 else X
    fitted = reloaded(fit_learner(values, y, ADDITIVE, weights=rng.lognormal(size=len(X))), values)
    # Two rows may swap some cells without changing the sum of their predictions.
    other, swapped = X[::-1], rng.random(4) < 0.5
    rows = X, other, np.where(swapped, X, other), np.where(swapped, other, X)
    a, b, c, d = (fitted.predict(each).predicted for each in rows)
    np.testing.assert_allclose(a + b, c + d, atol=1e-9, equal_nan=False)


def test_float32_values_reach_the_cuts_that_their_decimals_do():
    tenths = np.arange(800) % 8 + 2
    X, y = (tenths / 10)[:, None], tenths % 2 * 1.0
    fitted = fit_learner(X.astype(np.float32), y, ADDITIVE)
    assert fitted.model.cuts(0) == [0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
    narrow, wide = (fitted.predict(X.astype(dtype)).predicted for dtype in (np.float32, float))
    assert np.array_equal(narrow, wide) and np.array_equal(wide > 0.5, y == 1)
