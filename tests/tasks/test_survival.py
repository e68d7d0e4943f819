"""Times to an event, against lifelines and against generated truth."""

import json

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.utils import concordance_index
from sklearn.base import BaseEstimator

from swarm_ray import Evaluator, SwarmSelector, load_run, select
from swarm_ray.errors import InputError
from swarm_ray.tasks.follow_up import concordance, kaplan_meier, signed_times
from tests.command import swarm_ray
from tests.export.runtime import run_onnx

QUICK = {"target": "months", "event": "died", "assess": "none", "n_jobs": 1, "evaluations": 30}


def cohort(seed, n_rows=600, curve=0.0):
    """With each row's true hazard. Whole months give many ties."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 5)).round(2), columns=list("abcde"))
    hazard = np.exp(0.8 * frame.a - 0.5 * frame.b + curve * np.abs(frame.c)) / 20
    event, censoring = rng.exponential(1 / hazard), rng.uniform(0, 60, n_rows)
    months = np.floor(np.minimum(event, censoring))
    return frame.assign(months=months, died=(event < censoring).astype(int)), hazard


def structured(frame):
    return np.rec.fromarrays([frame.died == 1, frame.months], names=["status", "days"])


@pytest.mark.parametrize("seed", range(5))
def test_concordance_and_kaplan_meier_are_those_of_lifelines(seed):
    frame, _ = cohort(seed, 150)
    y, risks = signed_times(frame.months.to_numpy(), frame.died == 1), frame.a.round().to_numpy()
    expected = concordance_index(frame.months, -risks, frame.died)
    assert concordance(y, risks[None], None)[0] == pytest.approx(expected)
    weights = np.random.default_rng(seed).integers(1, 4, 150)
    theirs = KaplanMeierFitter().fit(frame.months, frame.died, weights=weights)
    np.testing.assert_allclose(
        kaplan_meier(y, 1.0 * weights).at(np.arange(40)), theirs.predict(range(40))
    )


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_cox_model_is_that_of_lifelines(weight):
    frame, _ = cohort(0)
    frame = frame.assign(w=np.resize([1, 2, 3], 600)) if weight else frame
    run = select(frame, model="cox", min_features=5, weight=weight, **QUICK)
    theirs = CoxPHFitter().fit(frame, "months", "died", weights_col=weight)
    ours = {each["feature"]: each["hazard_ratio"] for each in run.result["features"]}
    assert ours == pytest.approx(theirs.hazard_ratios_.to_dict(), rel=5e-4)


def test_without_ties_the_chances_are_those_of_lifelines():
    frame, _ = cohort(0)
    frame["months"] += np.random.default_rng(0).random(600)
    run = select(frame, model="cox", min_features=5, **QUICK)
    chances = CoxPHFitter().fit(frame, "months", "died").predict_survival_function(frame)
    ours = run.predict(frame, horizon=chances.index[300])
    np.testing.assert_allclose(ours, chances.iloc[300], atol=1e-3)


def test_the_chances_come_true_where_times_are_whole_years():
    frame, hazard = cohort(0, 3000)
    years = np.ceil(np.random.default_rng(1).exponential(1 / (12 * hazard)))
    frame = frame.assign(months=12 * years.clip(max=4), died=years <= 4)
    run = select(frame, model="cox", **QUICK)
    assert np.abs(run.predict(frame, horizon=12) - np.exp(-12 * hazard)).mean() < 0.05


@pytest.mark.parametrize("model", ["auto", "boosting"])
def test_trees_find_a_curve_and_their_chances_come_true(model, tmp_path):
    (train, _), (new, hazard) = cohort(0, 2000, curve=1.2), cohort(1, 2000, curve=1.2)
    run = select(train, model=model, max_features=3, test=new, **QUICK | {"assess": "auto"})
    held_out, risks = run.result["held_out"], run.predict(new)
    assert run.selected == ["a", "b", "c"] and run.result["data"]["task"] == "survival"
    assert held_out["concordance"] == pytest.approx(concordance_index(new.months, -risks, new.died))
    assert held_out["concordance"] > concordance_index(new.months, -hazard, new.died) - 0.02
    assert held_out["baselines"]["cox_lasso"]["value"] < held_out["concordance"]
    assert np.abs(run.predict(new, horizon=9) - np.exp(-10 * hazard)).mean() < 0.07
    for group in held_out["risk_groups"]:
        assert group["predicted"] == pytest.approx(group["observed"], abs=0.08)
    run.save(tmp_path / "run")
    load_run(tmp_path / "run").export(tmp_path / "model.onnx")
    expected = risks, run.predict(new, horizon=held_out["horizon"])
    np.testing.assert_allclose(run_onnx(tmp_path / "model.onnx", new), expected, atol=1e-4)
    assert len(load_run(tmp_path / "run", size=1).predict(new, horizon=5)) == len(new)


def test_the_command_line_from_a_file_to_chances(tmp_path):
    frame, _ = cohort(0)
    data, out = tmp_path / "cohort.csv", tmp_path / "run"
    frame.assign(died=np.where(frame.died, "1:DECEASED", "0:LIVING")).to_csv(data, index=False)
    options = "--target", "months", "--event", "died", "--model", "cox", "--assess", "holdout"
    extras = "--relevant", "--permutations", 19, "--evaluations", 10, "--keep", "e"
    result = json.loads(swarm_ray("run", data, *options, *extras, "--out", out, "--json").out)
    assert {each["feature"] for each in result["relevant"]} == {"a", "b"}
    assert result["held_out"]["p_value"] == 0.05
    assert result["held_out"]["baselines"].keys() >= {"cox_lasso", "filter", "kept"}
    written = pd.read_csv(out / "held_out.csv")
    assert written.event.mean() == pytest.approx(frame.died.mean(), abs=0.01)
    assert (written.actual == frame.months[written.row - 1].to_numpy()).all()
    assert "hazard_ratio" in pd.read_csv(out / "features.csv")
    assert "Kaplan-Meier" in (out / "report.html").read_text()
    assert swarm_ray("predict", out, data, "--horizon", 12).out.startswith("prediction,survival\n")
    assert "longest follow-up" in swarm_ray("predict", out, data, "--horizon", 99).err
    assert swarm_ray("transform", out, data).out.splitlines()[0].endswith("died,months")


def test_a_study_compares_algorithms_by_concordance(tmp_path):
    cohort(0, 200)[0].to_csv(tmp_path / "cohort.csv", index=False)
    (tmp_path / "study.toml").write_text(
        'data = [{path = "cohort.csv", target = "months", event = "died"}]\n'
        'algorithms = ["guided", "pso"]\nseeds = [0]\n[settings]\nevaluations = 40\n'
    )
    done = swarm_ray("compare", tmp_path / "study.toml", "--out", tmp_path / "study")
    assert done.status == 0, done.err
    assert pd.read_csv(tmp_path / "study/results.csv").concordance.min() > 0.6


class FirstColumn(BaseEstimator):
    """As scikit-survival's estimators are."""

    _predict_risk_score = True

    def fit(self, X, y):
        self.sign_ = -np.sign(np.cov(np.asarray(X)[y["status"], 0], y["days"][y["status"]])[0, 1])
        return self

    def predict(self, X):
        return self.sign_ * np.asarray(X)[:, 0]


@pytest.mark.parametrize("estimator", ["auto", "cox", FirstColumn()])
def test_python_takes_a_structured_target(estimator, tmp_path):
    frame, _ = cohort(0)
    X, y = frame[list("abcde")], structured(frame)
    for given in (X, X.to_numpy()):
        selector = SwarmSelector(estimator, max_features=1, n_jobs=1).fit(given, y)
        assert selector.get_support(indices=True).tolist() == [0]
    with Evaluator(X, y, estimator, cv=3) as evaluator:
        assert evaluator.evaluate(np.eye(5, dtype=bool)).argmax() == 0
    run = select(X[:400], y[:400], estimator=estimator, test=(X[400:], y[400:]), max_features=1)
    assert run.selected == ["a"] and run.result["held_out"]["concordance"] > 0.65
    assert "Kaplan-Meier" in run._repr_html_()


def test_the_selector_takes_the_event_from_a_column():
    X, _ = cohort(0)
    selector = SwarmSelector(max_features=2, event="died", n_jobs=1).fit(
        X.drop(columns="months"), X.months
    )
    assert selector.get_feature_names_out().tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("column", "rows", "value", "message"),
    [
        ("months", 7, -1, r"row 8: 'months' is -1; a follow-up time cannot be negative"),
        ("died", 7, 2, r"row 8.*'died': '2' is neither an event"),
        ("died", slice(None), 0, "no events"),
    ],
)
def test_a_cohort_that_makes_no_sense_is_refused(column, rows, value, message):
    frame, _ = cohort(0, 50)
    frame.loc[rows, column] = value
    with pytest.raises(InputError, match=message):
        select(frame, **QUICK)


@pytest.mark.parametrize("target", ["months", "died"])
def test_a_time_and_its_event_are_pointed_out(target):
    run = select(cohort(0, 100)[0], **QUICK | {"target": target, "event": None})
    assert any("--target 'months' --event 'died'" in note for note in run.result["notes"])


def test_the_selector_cannot_keep_the_event():
    X, _ = cohort(0, 50)
    with pytest.raises(InputError, match="never a feature"):
        SwarmSelector(event="died", keep=["died"]).fit(X.drop(columns="months"), X.months)


def test_scikit_survivals_cox_model_takes_a_category():
    models = pytest.importorskip("sksurv.linear_model")
    frame, _ = cohort(0, 150)
    X = frame[["b"]].assign(stage=pd.cut(frame.a, [-9, -0.5, 0.5, 9], labels=["I", "II", "III"]))
    estimator = models.CoxPHSurvivalAnalysis()
    run = select(X, structured(frame), estimator=estimator, assess="holdout", n_jobs=1)
    assert "stage" in run.selected and run.result["held_out"]["concordance"] > 0.6


def test_with_two_times_the_hint_names_both_and_with_rs_coding_the_refusal_says_what_to_do():
    frame, _ = cohort(0, 100)
    frame = frame.assign(rtime=frame.months / 2 + frame.e, died=frame.died + 1)
    run = select(frame, **QUICK | {"target": "died", "event": None})
    assert any("--target 'months' or 'rtime' --event" in note for note in run.result["notes"])
    with pytest.raises(InputError, match="subtract 1"):
        select(frame, **QUICK)
