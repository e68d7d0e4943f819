import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_softmax
from sklearn.metrics import balanced_accuracy_score, log_loss, r2_score

from swarm_ray import load_run, select
from swarm_ray.tasks.log_loss import LogLoss


def weights_of(run):
    totals = {}
    for member in run.result["model"]["parameters"]["members"]:
        totals[member["name"]] = totals.get(member["name"], 0) + member["weight"]
    return totals


def columns(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n_rows, 6)), rng


@pytest.mark.parametrize("seed", range(6))
def test_calibration_reaches_the_least_log_loss(seed):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.full(2 + seed % 3, 2.0))
    y, log_shares = rng.choice(len(shares), 2000, p=shares), np.log(shares) - np.log(shares).mean()
    # Margins with an offset for each class, on any scale.
    logits = np.eye(len(shares))[y] + rng.normal(size=(2000, len(shares))) + 5 * log_shares
    logits *= 10.0 ** (seed - 3)

    def loss(fit):
        return -log_softmax(fit[0] * logits + fit[1] * log_shares, axis=1)[
            np.arange(2000), y
        ].mean()

    found = LogLoss(len(shares)).fit_calibration(logits, y, np.ones(2000), log_shares)
    best = minimize(loss, [1 / logits.std(), 0], method="Nelder-Mead").fun
    assert log_loss(y, LogLoss(len(shares)).calibrated(logits, found, log_shares)) == pytest.approx(
        best, abs=2e-3
    )


def test_its_probabilities_are_close_to_the_true_ones():
    (X, rng), (new, _) = columns(1500), columns(2000, seed=1)
    y = rng.random(1500) < expit(2 * X[:, 0] - X[:, 1] - 1)
    run = select(X, y.astype(int), assess="none")
    assert run.selected == ["1", "2"] and weights_of(run)["logistic"] > 0.3
    assert np.abs(run.scores(new)[:, 1] - expit(2 * new[:, 0] - new[:, 1] - 1)).mean() < 0.025


def test_trees_lead_where_only_a_gap_tells_and_every_size_loads(tmp_path):
    X, rng = columns(600)
    y = (rng.random(600) < 0.4).astype(int)
    X[(y == 1) & (rng.random(600) < 0.9), 2] = np.nan
    X[:, 4] += y
    run = select(X, y, assess="holdout")
    assert "3" in run.selected and run.result["held_out"]["accuracy"] > 0.9
    run.save(tmp_path / "out")
    for point in run.result["curve"]:
        assert load_run(tmp_path / "out", point["size"]).selected == point["selected"]
    np.testing.assert_array_equal(load_run(tmp_path / "out").scores(X), run.scores(X))


def test_a_balanced_metric_moves_the_decision_and_not_the_probabilities():
    (X, rng), (new, _) = columns(800), columns(3000, seed=1)
    y, truth = (rng.random(len(each)) < expit(1.5 * each[:, 0] - 3) for each in (X, new))
    plain, balanced = (
        select(X[:, :1], y.astype(int), assess="none", scoring=scoring)
        for scoring in (None, "balanced_accuracy")
    )
    np.testing.assert_array_equal(plain.scores(new[:, :1]), balanced.scores(new[:, :1]))
    found = [balanced_accuracy_score(truth, r.predict(new[:, :1]) == 1) for r in (plain, balanced)]
    assert found[0] + 0.1 < found[1]


def test_a_learner_whose_settings_were_changed_is_a_candidate_with_them():
    X, _ = columns(100)
    run = select(X, (X[:, 0] > 0).astype(int), assess="none", linear={"c": 3})
    candidates = run.result["model"]["parameters"]["candidates"]
    assert [each["settings"] for each in candidates if each["name"] == "logistic"] == [
        {"linear": {"c": 3}}
    ]


def test_a_numeric_target_is_predicted_through_a_curve_and_a_product():
    def truth(X):
        return 1000 + 50 * np.abs(X[:, 0]) + 30 * X[:, 1] * X[:, 2]

    (X, rng), (new, _) = columns(800), columns(1000, seed=1)
    run = select(X, truth(X) + 5 * rng.normal(size=800), assess="holdout")
    held_out, fresh = run.result["held_out"], r2_score(truth(new), run.predict(new))
    assert run.selected == ["1", "2", "3"] and fresh > 0.85
    assert held_out["baselines"]["lasso"]["r2"] < 0.1 < 0.8 < held_out["r2"]
    assert held_out["mae"] < held_out["rmse"] < held_out["intervals"]["rmse"][1]


def test_noise_explains_nothing():
    found = [
        select(X, rng.normal(size=80), assess="holdout").result
        for X, rng in map(columns, [80] * 4, range(4))
    ]
    assert np.mean([each["held_out"]["r2"] for each in found]) <= 0
