"""Costs and budgets, through the interfaces that users call."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from swarm_ray import SwarmSelector, load_run, select
from swarm_ray.api import runs
from swarm_ray.cluster import submission
from swarm_ray.config import Settings
from swarm_ray.errors import InputError
from swarm_ray.progress.listener import Listener
from tests.command import swarm_ray

QUICK = {"model": "logistic", "scoring": "neg_log_loss", "evaluations": 120, "backend": "inline"}
COSTS = pd.DataFrame(
    {
        "feature": list("abcdefgh"),
        "cost": [9, 0.1, 0.2, 1, 0.5, 0, 0, 0.7],
        "panel": [None, None, None, "blood", "blood", "join", "join", None],
        "panel_cost": [None, None, None, 2, None, 1.5, 1.5, None],
    }
)


def cost_of(names):
    rows = COSTS[COSTS.feature.isin(names)]
    return rows.cost.sum() + rows.groupby("panel").panel_cost.max().sum()


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 8)).round(3), columns=list("abcdefgh"))
    signal = 3 * frame.a + frame.b + frame.c + frame.d + 2 * frame.f
    return frame.assign(label=np.where(signal + rng.normal(size=400) > 0, "yes", "no"))


@pytest.fixture(scope="module")
def saved(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("budget")
    table.to_csv(folder / "data.csv", index=False)
    found = select(folder / "data.csv", costs=COSTS, budget=5, outer={"repeats": 1}, **QUICK)
    found.save(folder / "run")
    return found, folder / "run"


def test_the_selection_its_front_and_its_baselines_keep_to_the_budget(saved):
    result = saved[0].result
    assert {"b", "c", "d", "f", "g"} == set(result["selected"])
    assert result["cost"] == pytest.approx(cost_of(result["selected"])) == 4.8
    costs = [point["cost"] for point in result["curve"]]
    assert costs == pytest.approx([cost_of(point["selected"]) for point in result["curve"]])
    assert len(costs) > 2 and costs == sorted(set(costs))
    held_out = result["held_out"]
    assert list(map(float, held_out["by_cost"])) == costs
    assert all(each["cost"] <= float(cost) + 1e-9 for cost, each in held_out["by_cost"].items())
    assert all(2.5 < held_out["baselines"][name]["cost"] <= 5 for name in ("filter", "l1_logistic"))
    assert cost_of(result["filter_selected"]) <= 5
    assert "Would less money do?" in (saved[1] / "report.html").read_text()


def test_a_smaller_budget_picks_a_cheaper_point_without_searching(saved, table):
    cheap = load_run(saved[1], budget=0.3)  # 0.1 + 0.2 is a little more, in floating point
    assert cheap.selected == ["b", "c"]
    reference = LogisticRegression().fit(table[["b", "c"]], table.label)
    assert np.mean(cheap.predict(table[["b", "c"]]) == reference.predict(table[["b", "c"]])) > 0.98
    assert load_run(saved[1], budget=99).selected == saved[0].selected
    assert len(load_run(saved[1], size=2).selected) <= 2
    with pytest.raises(InputError, match=r"no saved subset costs 0\.01 or less"):
        load_run(saved[1], budget=0.01)


def test_a_run_resumes_with_its_saved_costs_and_refuses_others(saved, tmp_path):
    saved[0].save(tmp_path / "run")
    resumed = runs.resume(str(tmp_path / "run"), {"evaluations": 150}, Listener())
    assert (resumed["cost"], resumed["budget"]) == (4.8, 5)
    COSTS.assign(cost=1).to_csv(tmp_path / "run" / "costs.csv", index=False)
    with pytest.raises(InputError, match=r"costs\.csv is not what this run began with"):
        runs.resume(str(tmp_path / "run"), {}, Listener())


@pytest.mark.parametrize("algorithm", ["guided", "pso-la"])
def test_the_selector_combines_a_budget_with_its_other_limits(table, algorithm):
    selector = SwarmSelector(
        "logistic", algorithm, 4, 80, costs=COSTS, budget=4, keep=["g"], min_features=3, n_jobs=1
    ).fit(table.drop(columns="label"), table.label)
    names = selector.get_feature_names_out()
    assert {"f", "g"} < set(names) and len(names) <= 4
    assert selector.cost_ == pytest.approx(cost_of(names)) and selector.cost_ <= 4


def test_an_arrays_costs_go_by_index_and_a_group_pays_for_all_its_columns(table):
    selector = SwarmSelector(
        "logistic", costs=dict(enumerate([2, 2, 1, 1])), budget=3, feature_groups=[[0, 1]], n_jobs=1
    ).fit(table[list("abcd")].to_numpy(), table.label)
    assert selector.get_support(indices=True).tolist() == [2, 3]


def test_without_a_budget_the_front_reaches_the_costly_features(table):
    found = select(table, costs=COSTS.set_index("feature").cost, assess="none", **QUICK)
    assert "a" in found.selected and found.result["budget"] is None
    assert found.result["curve"][0]["cost"] < 1


def test_the_terms_of_a_text_cost_their_column_once(table):
    texts = np.where(table.label == "yes", "good fine day", "bad poor day")
    frame = table[["a", "label"]].assign(note=texts)
    costs = {"a": 5, "note": 2}
    found = select(
        frame, text=["note"], costs=costs, budget=3, min_features=2, assess="none", **QUICK
    )
    assert len(found.selected) >= 2 and found.result["cost"] == 2


def test_a_named_score_rises_along_the_front(table):
    settings = QUICK | {"model": "knn", "scoring": "recall_macro", "assess": "none"}
    for seed in range(3):
        curve = select(table, costs=COSTS, budget=5, seed=seed, **settings).result["curve"]
        assert (np.diff([point["score"] for point in curve[:-1]]) > 0).all()


def test_on_a_wide_table_the_money_is_not_spent_on_cheap_noise():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(580, 1000))).add_prefix("x")
    y = (X.x0 + X.x1 + X.x2 + rng.normal(size=580) / 2 > 0).to_numpy()
    costs = dict(zip(X, [2, 2, 2, *rng.lognormal(size=997)], strict=True))
    found = select(X[:80], y[:80], model="logistic", costs=costs, budget=8, assess="none", n_jobs=1)
    assert np.mean(found.predict(X[80:]) == y[80:]) > 0.75
    assert all(sum(map(costs.get, point["selected"])) <= 8 for point in found.result["curve"])


def test_a_run_resumes_although_its_names_start_like_formulas(table, tmp_path):
    table.rename(columns={"b": "=b1"}).to_csv(tmp_path / "data.csv", index=False)
    costs = COSTS.replace({"b": "=b1", "blood": "@lab 2"})
    select(tmp_path / "data.csv", costs=costs, budget=5, assess="none", **QUICK).save(
        tmp_path / "run"
    )
    assert runs.resume(str(tmp_path / "run"), {"evaluations": 150}, Listener())["cost"] == 4.8


def changed(row, **cells):
    costs = COSTS.copy()
    costs.loc[row, list(cells)] = list(cells.values())
    return costs


@pytest.mark.parametrize(
    ("costs", "limits", "message"),
    [
        (COSTS[1:], {}, "no price for 'a'"),
        (changed(1, cost=np.nan), {}, "'b' has no price"),
        (changed(3, cost=np.nan), {}, "'d' has no price"),
        (changed(1, feature="zz"), {}, "the data has no column 'zz'"),
        (changed(1, feature="a"), {}, "'a' is listed twice"),
        (changed(2, cost=-1), {}, "'c' has a negative price"),
        (changed(4, panel_cost=3), {}, "'blood' has two fees, 2 and 3"),
        (changed(0, panel_cost=3), {}, "is for no panel"),
        (COSTS.rename(columns={"panel_cost": "fee"}), {}, "no column 'panel_cost'"),
        (COSTS, {"budget": 2.9, "keep": ["d"]}, r"2.9 is below the cost of the kept .*'d'\), 3"),
        (COSTS, {"budget": 0}, "below the cost of the cheapest feature"),
        (COSTS, {"budget": 1, "min_features": 4}, "no subset of 4 or more features"),
        (COSTS, {"keep": ["f"], "max_features": 1}, "2 features must be kept, but at most 1"),
        (None, {"budget": 1}, "a budget needs costs"),
    ],
)
def test_bad_costs_are_refused_by_name(table, tmp_path, costs, limits, message):
    table.to_csv(tmp_path / "data.csv", index=False)
    if costs is not None:
        costs.to_csv(tmp_path / "costs.csv", index=False)
        limits = limits | {"costs": str(tmp_path / "costs.csv")}
    with pytest.raises(InputError, match=message):
        runs.run(
            str(tmp_path / "data.csv"),
            Settings(**QUICK, **limits),
            str(tmp_path / "run"),
            Listener(),
        )
    assert not (tmp_path / "run").exists()


def test_the_commands_take_a_budget(saved, tmp_path):
    data, folder = saved[1].parent / "data.csv", saved[1]
    reduced = swarm_ray("transform", folder, data, "--budget", 0.3)
    assert list(reduced.rows[0]) == ["b", "c", "label"] and "costs 0.3" in reduced.err
    assert len(swarm_ray("predict", folder, data, "--budget", 2).rows) == 400
    assert swarm_ray("export", folder, "--budget", 2, "--out", tmp_path / "m.onnx").status == 0


def test_a_study_holds_every_algorithm_to_the_budget(saved, tmp_path):
    (study := saved[1].parent / "study.toml").write_text(
        'data = ["data.csv"]\nalgorithms = ["guided", "ga"]\nmodels = ["nb"]\nseeds = 1\n'
        '[settings]\ncosts = "run/costs.csv"\nbudget = 0.3\nevaluations = 30\n'
    )
    done = swarm_ray("compare", study, "--out", tmp_path / "study", "--backend", "inline")
    assert done.status == 0, done.err
    assert pd.read_csv(tmp_path / "study" / "results.csv")["size"].tolist() == [2, 2]


def test_the_costs_travel_with_a_job_and_with_its_folder(saved, monkeypatch):
    sent, data, costs = [], saved[1].parent / "data.csv", saved[1] / "costs.csv"
    monkeypatch.setattr(submission, "_send", lambda _, __, upload: sent.append(upload.members))
    submission.submit_run(None, str(data), Settings(costs=str(costs), budget=5), None)
    submission.resume_folder(None, str(saved[1]), {}, None)
    assert [list(members.values()).count(costs) for members in sent] == [1, 1]
