import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn.metrics import log_loss, r2_score

from benchmarks.problems import fit_learner, reloaded
from swarm_ray.config import Settings
from swarm_ray.kernels.loss_cases import LOGISTIC, SOFTMAX, SQUARED, TWEEDIE
from swarm_ray.learners.mlp.backprop import BATCH, Batches, Layers, descend
from swarm_ray.learners.mlp.model import shapes
from tests.learners.reference import (
    objective_for,
    random_corpus,
    random_masks,
    random_table,
    shuffled_folds,
)

MLP = Settings(model="mlp")


@pytest.mark.parametrize(
    ("n_units", "n_outputs", "case"),
    [(32, 1, SQUARED), (32, 1, TWEEDIE), (32, 1, LOGISTIC), (64, 5, SOFTMAX)],
)
def test_the_gradient_is_that_of_finite_differences(n_units, n_outputs, case):
    rng, layout = np.random.default_rng(0), shapes(7, n_units, n_outputs)
    X, weights = rng.normal(size=(BATCH, 7)), rng.uniform(0.5, 2, BATCH)
    targets = np.eye(max(n_outputs, 2))[rng.integers(max(n_outputs, 2), size=BATCH), -n_outputs:]
    net = Layers(*(rng.normal(0, 0.3, shape).astype(np.float32) for shape in layout))

    def loss(layers):
        hidden = 1 - 1 / (1 + (X @ layers.first + layers.first_bias) ** 2)
        hidden = 1 - 1 / (1 + (hidden @ layers.second + layers.second_bias) ** 2)
        outputs = hidden @ layers.last.T + layers.last_bias
        if case == TWEEDIE:
            return weights @ (np.exp(outputs) - outputs * targets)[:, 0] / BATCH
        if case == SQUARED:
            return weights @ (outputs - targets)[:, 0] ** 2 / (2 * BATCH)
        total = np.exp(outputs).sum(axis=1) + (n_outputs == 1)
        return weights @ (np.log(total) - (outputs * targets).sum(axis=1)) / BATCH

    def moved(step, name, direction):
        return loss(net._replace(**{name: getattr(net, name) + step[0] * direction}))

    gradient = Layers(*map(np.empty_like, net))
    batch = Batches(*(np.array([each], np.float32) for each in (X, targets.T.tolist(), weights, 0)))
    room = (5, BATCH, n_units), (n_units, n_units), (n_outputs, BATCH)
    work = (np.empty(shape, np.float32) for shape in room)
    descend(batch, case, net, gradient, np.zeros((4, 0), np.float32), 0.0, *work)
    for name, found in gradient._asdict().items():
        direction = rng.normal(size=found.shape)
        (expected,) = approx_fprime([0.0], moved, 1e-7, name, direction)
        assert (found * direction).sum() == pytest.approx(expected, rel=1e-3, abs=1e-5)


def test_it_learns_the_probabilities_of_an_interaction():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 3))
    truth = expit(3 * X[:, 0] * X[:, 1])
    y = (rng.random(4000) < truth).astype(int)
    scores = fit_learner(X[:2000], y[:2000], MLP).predict(X[2000:]).scores
    assert log_loss(y[2000:], scores) < log_loss(y[2000:], truth[2000:]) + 0.025


@pytest.mark.parametrize("unit", [1e-9, 1e12])
def test_it_learns_a_curve_in_any_unit(unit):
    X = np.random.default_rng(0).normal(size=(1500, 2))
    y = unit * (100 + np.sin(2 * X[:, 0]) + np.abs(X[:, 1]))
    fitted = fit_learner(X[:1000] * unit, y[:1000], MLP)
    assert r2_score(y[1000:], fitted.predict(X[1000:] * unit).predicted) > 0.95


def test_weights_move_the_odds():
    y = np.arange(1000) % 2
    fitted = fit_learner(np.ones((1000, 1)), y, MLP, weights=1 + 3.0 * y)
    assert fitted.predict(np.ones((1, 1))).scores[0, 1] == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize("make", [random_table, random_corpus])
def test_a_score_depends_on_its_mask_alone_and_beats_guessing(make):
    X, y = make(1, 300, 30, 3)
    objective, masks = objective_for(X, y, MLP, shuffled_folds(y, 3)), random_masks(0, 30)
    together = objective.evaluate(masks).folds
    np.testing.assert_array_equal(objective.evaluate(masks[-1:]).folds, together[-1:])
    assert together.mean() > np.bincount(y).max() / len(y)


def test_a_stored_net_predicts_alike_and_is_checked():
    X, y = random_table(0, n_classes=3)
    fitted = fit_learner(X, y, MLP)
    np.testing.assert_array_equal(reloaded(fitted, X).predict(X).scores, fitted.predict(X).scores)
    state = fitted.state()
    for name in (f"model.{field}" for field in Layers._fields):
        for damaged in state[name][:-1], state[name] * np.nan:
            with pytest.raises(ValueError, match=r"wrong shape|out of range"):
                reloaded(fitted, X, state | {name: damaged})
