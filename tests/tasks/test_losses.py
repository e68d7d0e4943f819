"""Counts, amounts and quantiles, against scikit-learn and against generated truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.linear_model import (
    GammaRegressor,
    PoissonRegressor,
    QuantileRegressor,
    TweedieRegressor,
)
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from swarm_ray import Evaluator, SwarmSelector, load_run, select
from swarm_ray.errors import InputError
from swarm_ray.tasks.numeric_losses import loss_named
from tests.command import swarm_ray
from tests.export.runtime import assert_agrees

QUICK = {"target": "y", "assess": "none", "n_jobs": 1, "evaluations": 30}
LOSSES = {
    "absolute": ({"loss": "absolute"}, metrics.mean_absolute_error),
    "quantile": ({"quantile": 0.9}, lambda *a, **k: metrics.mean_pinball_loss(*a, alpha=0.9, **k)),
    "poisson": ({"loss": "poisson"}, metrics.mean_poisson_deviance),
    "gamma": ({"loss": "gamma"}, metrics.mean_gamma_deviance),
    "tweedie": (
        {"loss": "tweedie"},
        lambda *a, **k: metrics.mean_tweedie_deviance(*a, power=1.5, **k),
    ),
}


def table(kind, seed, n_rows=1500, exposure=1.0):
    """With the best possible prediction."""
    from scipy.stats import gamma

    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 5)).round(2), columns=list("abcde"))
    mean = exposure * np.exp(0.6 * frame.a - 0.4 * frame.b)
    if kind in ("poisson", "tweedie"):
        counts = rng.poisson(mean)
        return frame.assign(y=counts if kind == "poisson" else rng.gamma(3 * counts, 1 / 3)), mean
    factor = {"gamma": 3, "absolute": gamma.median(3), "quantile": gamma.ppf(0.9, 3)}[kind]
    return frame.assign(y=rng.gamma(3, mean)), factor * mean


@pytest.mark.parametrize("kind", LOSSES)
def test_a_loss_is_scikit_learns(kind):
    (frame, best), weights = table(kind, 0, 100), np.random.default_rng(0).uniform(1, 3, 100)
    loss = loss_named(kind, 0.9 if kind == "quantile" else 1.5)
    expected = LOSSES[kind][1](frame.y, best, sample_weight=weights)
    assert loss.mean(best.to_numpy(), frame.y.to_numpy(), weights) == pytest.approx(expected)


@pytest.mark.parametrize("model", ["auto", "boosting", "ridge"])
@pytest.mark.parametrize("kind", LOSSES)
def test_a_model_comes_near_the_best_possible_and_travels(kind, model, tmp_path):
    (train, _), (new, best), (settings, error) = table(kind, 0), table(kind, 1), LOSSES[kind]
    run = select(
        train, model=model, max_features=2, test=new, **QUICK | settings | {"assess": "auto"}
    )
    assert run.selected == ["a", "b"]
    reached = error(new.y, run.predict(new))
    is_misfit = model == "ridge" and kind in ("absolute", "quantile")  # the truth is no line
    assert reached < error(new.y, best) * (
        1.3 if is_misfit else 1.06 if model != "boosting" else 1.15
    )
    assert -run.result["held_out"]["value"] == pytest.approx(reached)
    run.save(tmp_path / "run")
    load_run(tmp_path / "run").export(tmp_path / "model.onnx")
    assert_agrees(run, tmp_path / "model.onnx", new)
    assert error(new.y, load_run(tmp_path / "run", size=1).predict(new)) > reached


@pytest.mark.parametrize(
    "estimator",
    [PoissonRegressor(tol=1e-9), GammaRegressor(alpha=0.1), TweedieRegressor(power=1.5)],
)
@pytest.mark.parametrize("form", ["plain", "scaled", "sparse", "wide"])
def test_the_compiled_linear_model_gives_scikit_learns_scores(estimator, form):
    frame, _ = table("gamma", 0, 300)
    y, X = frame.pop("y").to_numpy(), frame.to_numpy()
    X = {
        "scaled": X * [1, 100, 0.01, 1, 1] + 50,
        "sparse": sparse.csr_matrix(X * (X > 0)),
        "wide": np.c_[X, np.random.default_rng(0).normal(size=(300, 400)) / 4],
    }.get(form, X)
    estimator = make_pipeline(StandardScaler(), estimator) if form == "scaled" else estimator
    mask, scoring = np.arange(X.shape[1]) != 3, "neg_mean_poisson_deviance"
    with Evaluator(X, y, estimator, cv=4, scoring=scoring) as evaluator:
        assert evaluator.path == "tuned ridge"
        expected = cross_val_score(estimator, X[:, mask], y, cv=4, scoring=scoring)
        np.testing.assert_allclose(evaluator.evaluate_folds(mask)[0], expected, rtol=2e-3)


def test_the_linear_quantile_is_that_of_a_linear_programme():
    frame, _ = table("quantile", 0, 600)
    run = select(frame, model="ridge", quantile=0.8, min_features=5, ridge={"alpha": 1e-6}, **QUICK)
    y = frame.pop("y")
    exact = QuantileRegressor(quantile=0.8, alpha=0).fit(frame, y).predict(frame)
    ours, theirs = (
        metrics.mean_pinball_loss(y, each, alpha=0.8) for each in (run.predict(frame), exact)
    )
    assert theirs <= ours < 1.001 * theirs


def test_a_quantile_finds_a_feature_that_moves_only_the_spread_and_says_how_often_it_is_passed(
    tmp_path,
):
    frame, _ = table("gamma", 0, 2000)
    frame["y"] = frame.a + np.exp(frame.c) * np.random.default_rng(1).normal(size=2000)
    frame.to_csv(tmp_path / "data.csv", index=False)
    options = "--target", "y", "--quantile", 0.9, "--max-features", 2, "--assess", "holdout"
    done = swarm_ray("run", tmp_path / "data.csv", *options, "--out", tmp_path / "run")
    run, held_out = load_run(tmp_path / "run"), pd.read_csv(tmp_path / "run/held_out.csv")
    share = np.mean(held_out.actual > held_out.prediction)
    assert run.selected == ["a", "c"] and share == pytest.approx(0.1, abs=0.04)
    assert f"exceeded the prediction in {share:.1%}" in done.out


@pytest.mark.parametrize("model", ["auto", "ridge"])
def test_a_count_grows_with_its_exposure(model, tmp_path):
    years = np.random.default_rng(0).uniform(0.05, 2, 1500).round(2)
    (train, _), (new, best) = (table("poisson", seed, exposure=years) for seed in (0, 1))
    train, new = train.assign(years=years), new.assign(years=years)
    run = select(train, model=model, exposure="years", test=new, **QUICK | {"assess": "auto"})
    predicted, deviance = run.predict(new), metrics.mean_poisson_deviance
    assert "years" not in run.selected and deviance(new.y, predicted) < 1.03 * deviance(new.y, best)
    assert run.result["held_out"]["deviance"] == pytest.approx(
        deviance(new.y, predicted) / years.mean()
    )
    np.testing.assert_allclose(run.predict(new.drop(columns="years")) * years, predicted)
    assert "one unit" in run.notes[0]
    run.save(tmp_path / "run")
    written = pd.read_csv(tmp_path / "run/held_out.csv")
    np.testing.assert_allclose(written[["actual", "prediction"]], np.c_[new.y, predicted])
    run.export(tmp_path / "model.onnx")
    assert_agrees(run, tmp_path / "model.onnx", new)


@pytest.mark.parametrize("as_frame", [True, False])
def test_the_selector_takes_an_exposure_and_never_selects_it(as_frame):
    years = np.random.default_rng(0).uniform(0.05, 5, 1500)
    X, _ = table("poisson", 0, exposure=years)
    y, X = X.pop("y"), X.assign(years=years)
    selector = SwarmSelector(max_features=2, exposure="years" if as_frame else 5, n_jobs=1)
    assert selector.fit(X if as_frame else X.to_numpy(), y).get_support(indices=True).tolist() == [
        0,
        1,
    ]


def test_a_scoring_implies_its_loss_and_a_number_as_the_target():
    frame, _ = table("poisson", 0, 300)
    run = select(frame.assign(y=frame.y.clip(0, 3)), scoring="neg_mean_poisson_deviance", **QUICK)
    assert run.result["data"]["loss"] == "poisson" and not run.classes


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ({"y": -1}, {"loss": "poisson"}, r"row 8: 'y' is -1; the poisson loss needs"),
        ({"y": 0}, {"loss": "gamma"}, r"row 8: 'y' is 0; the gamma loss needs amounts above 0"),
        ({"t": 0}, {"exposure": "t"}, r"row 8.*'t': the exposure is 0"),
        ({"t": np.nan}, {"exposure": "t"}, r"row 8.*'t': the exposure is missing"),
        ({}, {"loss": "poisson", "model": "knn"}, "knn cannot take the poisson loss"),
        ({}, {"loss": "poisson", "classifier": "nb"}, "a classifier is for classification"),
        ({}, {"quantile": 0.5, "exposure": "t"}, "only a mean grows with exposure"),
        ({}, {"tweedie_power": 1.2}, "need --loss tweedie"),
        ({}, {"scoring": "neg_mean_pinball_loss"}, "needs a quantile"),
    ],
)
def test_what_a_loss_cannot_take_is_refused(change, settings, message):
    frame = table("gamma", 0, 50)[0].assign(t=1.5)
    frame.loc[7, list(change)] = list(change.values())
    with pytest.raises(InputError, match=message):
        select(frame, **QUICK | settings)


def test_trees_predict_as_many_rare_claims_as_there_were():
    frame, rng = table("poisson", 0, 4000)[0], np.random.default_rng(1)
    years = rng.uniform(0.01, 1, 4000)
    frame = frame.assign(years=years, y=rng.poisson(0.1 * years * np.exp(0.5 * frame.a)))
    run = select(frame, model="boosting", exposure="years", min_features=5, **QUICK)
    assert run.predict(frame).sum() == pytest.approx(frame.y.sum(), rel=0.01)


def test_a_quantile_of_mostly_zeros_says_how_often_it_is_exactly_right():
    frame, _ = table("gamma", 0, 600)
    frame["y"] *= frame.a > 0.5
    run = select(frame, quantile=0.5, **QUICK | {"assess": "holdout"})
    assert run.result["held_out"]["equalled"] > 0.1 and "at most 50% should" in run._repr_html_()
