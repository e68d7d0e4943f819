from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit, softmax
from sklearn.tree import DecisionTreeRegressor

from swarm_ray import load_run, select
from swarm_ray.api import run as run_module
from swarm_ray.explanations.asking import typical_rows
from tests import samples
from tests.command import swarm_ray

NUMBERS = list("abcdef")
QUICK = {"assess": "none", "n_jobs": 1, "evaluations": 10}


def table(n_rows=600):
    """With an interaction, a U shape, and `b`, which rises with the target only through `a`."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 6)).round(2), columns=NUMBERS)
    frame["b"] = (frame.a + frame.b / 2).round(2)
    frame["plan"] = rng.choice(["gold", "basic", "trial"], n_rows)
    signal = 3 * frame.a - 1.5 * frame.b + frame.c * frame.d + frame.e**2 + (frame.plan == "gold")
    return frame, (signal + rng.normal(size=n_rows) / 2).to_numpy()


def fitted(frame, y, **settings):
    return select(frame, y, keep=list(frame), **QUICK, **settings)


def totals(explained):
    return (explained.baseline + explained.filter(like="effect_").sum(axis=1)).to_numpy()


@pytest.mark.slow
@pytest.mark.parametrize("model", ["auto", "boosting"])
def test_effects_are_the_shapley_values_that_shap_works_out(model):
    shap = pytest.importorskip("shap")
    frame, y = table(300)
    frame = frame[NUMBERS[:5]]
    run = fitted(frame, np.where(y > 2, "yes", "no"), model=model)

    def log_odds(values):
        return logit(run.scores(pd.DataFrame(values, columns=frame.columns))[:, 1])

    rows = frame[:6]
    exact = shap.KernelExplainer(log_odds, frame.to_numpy()).shap_values(
        rows.to_numpy(), l1_reg=False, silent=True
    )
    error = run.explain(rows).filter(like="effect_").to_numpy() - exact
    assert np.sqrt(np.mean(error**2)) < 0.1 * exact.std()


def test_a_linear_models_effect_is_its_coefficient_times_the_distance_from_the_mean():
    frame, y = table()
    run = fitted(frame, np.where(y > 2, "bad", "good"), model="logistic")
    explained, by_name = run.explain(frame), {f["feature"]: f for f in run.result["features"]}
    for name in NUMBERS:
        expected = by_name[name]["coefficient"] * (frame[name] - frame[name].mean())
        np.testing.assert_allclose(explained[f"effect_{name}"], expected, atol=1e-9)
        assert by_name[name]["importance"] == pytest.approx(expected.abs().mean())
        assert by_name[name]["odds_ratio"] == pytest.approx(np.exp(by_name[name]["coefficient"]))
    positive = run.classes.index(run.result["model"]["positive"])
    np.testing.assert_allclose(totals(explained), logit(run.scores(frame)[:, positive]), atol=1e-6)
    assert explained.baseline.nunique() == 1


@pytest.mark.parametrize("model", ["boosting", "linear"])
@pytest.mark.parametrize("task", ["classes", "number", "counts", "survival"])
def test_effects_add_up_to_the_prediction_on_the_links_scale(task, model):
    frame, y = table(300)
    frame["f"] = frame.f.mask(frame.f > 1)
    rng = np.random.default_rng(1)
    years, died = rng.uniform(1, 3, len(y)), rng.random(len(y)) < 0.8
    target, linear, beside = {
        "classes": (np.array(["x", "y", "z"])[np.digitize(y, [0, 3])], "logistic", {}),
        "number": (y, "ridge", {}),
        "counts": (rng.poisson(years * np.exp(y / 4)), "ridge", {"exposure": years}),
        "survival": (np.exp(-y / 3), "cox", {"event": died}),
    }[task]
    settings = {"model": linear if model == "linear" else model} | {key: key for key in beside}
    run = select(frame.assign(**beside), target, keep=list(frame), **QUICK, **settings)
    rows = frame.assign(**beside)[:20]
    expected = run.predict(rows)
    if task == "classes":
        logs = np.log(run.scores(rows))
        expected = logs.max(axis=1) - logs.mean(axis=1)
    explained = run.explain(rows)
    np.testing.assert_allclose(
        totals(explained), np.log(expected) if task == "counts" else expected
    )
    assert explained.prediction.tolist() == run.predict(rows).tolist()


@pytest.mark.parametrize("model", ["logistic", "nb"])
def test_only_the_terms_that_a_document_has_are_its_reasons(model):
    labels, texts = zip(*samples.documents(), strict=True)
    run = select(list(texts), list(labels), model=model, min_features=6, **QUICK)
    new = [*texts[:10], "nothing known"]
    explained = pd.DataFrame(run.explain(new))
    has_effect = explained.filter(like="effect_").to_numpy() != 0
    assert not (has_effect & (run.transform(new).toarray() == 0)).any()
    assert (explained.reason_1 != "").tolist() == has_effect.any(axis=1).tolist()
    assert "odds_ratio" not in run.result["features"][0]
    log_odds = logit(run.scores(new)[:, 1])
    np.testing.assert_allclose(np.abs(totals(explained)), np.abs(log_odds), atol=1e-6)


def test_the_command_streams_the_same_effects_and_names_the_largest(tmp_path, monkeypatch):
    frame, y = table(200)
    run = fitted(frame.rename(columns={"a": "=debt"}), y, model="boosting")
    run.save(tmp_path / "run")
    rows = frame.rename(columns={"a": "=debt"})[:9].assign(**{"=debt": 2.5})
    rows.to_csv(tmp_path / "new.csv", index=False)
    expected = run.explain(rows)
    monkeypatch.setattr(run_module, "_CELLS_AT_A_TIME", 20)
    written = pd.DataFrame(
        swarm_ray("predict", tmp_path / "run", tmp_path / "new.csv", "--explain").rows
    )
    assert list(written) == list(expected)
    np.testing.assert_allclose(
        written.filter(like="effect_").astype(float), expected.filter(like="effect_")
    )
    leads = expected.filter(like="effect_").abs().idxmax(axis=1) == "effect_=debt"
    assert set(written.reason_1[leads]) == {"'=debt = 2.5 raises the prediction"}


def test_a_smaller_size_explains_its_own_model(tmp_path):
    frame, y = table(200)
    select(frame, y, model="ridge", assess="none", n_jobs=1).save(tmp_path / "run")
    run = load_run(tmp_path / "run", size=1)
    explained = run.explain(frame)
    assert list(explained.filter(like="effect_")) == [f"effect_{run.selected[0]}"]
    np.testing.assert_allclose(totals(explained), run.predict(frame))


@pytest.mark.parametrize("model", ["auto", "boosting", DecisionTreeRegressor(random_state=0)])
def test_directions_are_the_models_and_not_the_raw_correlations(model):
    frame, y = table(1500)
    assert np.corrcoef(frame.b, y)[0, 1] > 0.3
    features = fitted(frame, y, estimator=model).result["features"]
    ways = {each["feature"]: each["points_to"] for each in features}
    assert (ways["a"], ways["b"], ways["e"]) == ("higher", "lower", "both ways")
    assert "gold → higher" in ways["plan"]
    importances = [each["importance"] for each in features]
    assert importances == sorted(importances, reverse=True)
    assert (features[0]["feature"], features[-1]["feature"]) == ("a", "f")


def test_a_result_stands_if_its_model_cannot_be_asked_about_its_features(monkeypatch):
    def fail(*_):
        raise ValueError("no such row")

    monkeypatch.setattr("swarm_ray.procedure.features_of_model.importances", fail)
    frame, y = table(100)
    run = fitted(frame, y, model="ridge")
    assert "no such row" in run.result["notes"][-1]
    assert len(run.predict(frame)) == 100


def test_typical_rows_have_truer_means_than_random_ones():
    rng = np.random.default_rng(0)
    values = softmax(rng.normal(size=(1000, 8)), axis=1)

    def error(rows):
        return np.abs(values[rows].mean(axis=0) - values.mean(axis=0)).mean()

    by_chance = np.mean([error(rng.choice(1000, 48, replace=False)) for _ in range(50)])
    assert error(typical_rows(values, 48)) < by_chance / 2


def test_a_released_run_without_a_positive_class_gives_reasons_of_the_right_sign():
    released = Path(__file__).parents[1] / "fixtures" / "format-1"
    run, rows = load_run(released / "table-logistic"), pd.read_csv(released / "table.csv")
    explained = run.explain(rows)
    assert explained.prediction.nunique() == 2
    assert explained.reason_1.str.endswith(f"the chance of {run.classes[1]}").all()
    np.testing.assert_allclose(totals(explained), logit(run.scores(rows)[:, 1]), atol=1e-6)


def test_an_additive_model_shows_a_date_by_the_part_that_matters():
    frame, y = table()
    days = pd.date_range("2021-01-01", periods=len(y))
    dated = frame[["a"]].assign(day=days.strftime("%Y-%m-%d"))
    run = fitted(dated, y + 9 * (days.day_of_week >= 5), model="additive")
    ways = {each["feature"]: each["points_to"] for each in run.result["features"]}
    assert "Friday → lower; Saturday → higher; Sunday → higher" in ways["day"]


@pytest.mark.parametrize("model", ["ridge", "boosting"])
def test_a_number_that_says_most_by_being_missing_points_that_way(model):
    frame, y = table()
    is_missing = frame.c > 0.5
    frame = frame[["a", "f"]].assign(a=frame.a.mask(frame.d > 1), f=frame.f.mask(is_missing))
    features = fitted(frame, y + 9 * is_missing, model=model).result["features"]
    ways = {each["feature"]: each["points_to"] for each in features}
    assert ways == {"a": "higher", "f": "(missing) → higher; (median) → lower"}


def test_a_quick_model_of_a_hundred_features_has_importances():
    X = np.random.default_rng(0).normal(size=(200, 100))
    frame = pd.DataFrame(X).add_prefix("x")
    first, *_ = fitted(frame, X[:, 7], model="boosting").result["features"]
    assert first["feature"] == "x7" and first["importance"] == pytest.approx(0.8, abs=0.35)
