"""No single cell ruins a run, which names it. Honest extremes keep their signal."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from swarm_ray import SwarmSelector, load_run, select
from swarm_ray.config import Settings
from swarm_ray.data import read_training
from swarm_ray.procedure.inputs import read_inputs

QUICK = {"target": "y", "backend": "inline", "evaluations": 10}


def table(n_rows=300, seed=0, **cells):
    """R² is 0.95 at best. `cells` gives a column's first values, from its row 3."""
    a, b, noise, error = np.random.default_rng(seed).normal(size=(4, n_rows))
    frame = pd.DataFrame({"a": a, "b": b, "noise": noise, "y": 2 * a + b + error / 2})
    for column, values in cells.items():
        frame.loc[2 : 1 + len(values), column] = values
    return frame


def score(run):
    return run.result["held_out"]["score"]


def notes(run):
    return "\n".join(run.result["notes"])


@pytest.mark.parametrize("estimator", ["auto", "ridge", "knn"])
@pytest.mark.parametrize("cells", [{"a": [9999]}, {"y": [999]}, {"b": [1e12, -999], "y": [1e9]}])
def test_a_wild_cell_leaves_the_score_and_the_model_as_they_were(estimator, cells):
    run, new = select(table(**cells), regressor=estimator, **QUICK), table(1000, seed=1)
    assert score(run) > 0.87 and r2_score(new.y, run.predict(new)) > 0.9


@pytest.mark.parametrize("estimator", ["logistic", "svm", "knn", "nb"])
def test_classes_too(estimator):
    train, new = (each.assign(y=each.y > 0) for each in (table(a=[1e6]), table(1000, seed=1)))
    assert score(select(train, estimator=estimator, test=new, **QUICK)) > 0.88


def test_the_run_names_the_cell_and_so_does_predict():
    run = select(table(a=[0, 9999], y=[999]), estimator="ridge", test=table(b=[-1e9] * 2), **QUICK)
    assert "'a' has 9999 in row 4." in notes(run) and "'y' has 999 in row 3." in notes(run)
    assert "Test file: Took wild" in notes(run) and "in row 3 (and 1 more wild value)" in notes(run)
    run.predict(table(5, b=[0, 0, 777]))
    assert "'b' has 777 in row 5" in run.notes[0]


@pytest.mark.parametrize("cells", [{"a": [9999]}, {"y": [999]}])
@pytest.mark.parametrize("is_frame", [False, True])
def test_the_selector_with_a_learners_name(cells, is_frame):
    frame = table(**cells)
    X = frame.drop(columns="y")
    selector = SwarmSelector("ridge", n_jobs=1).fit(X if is_frame else X.to_numpy(), frame.y)
    assert selector.support_[:2].all() and selector.best_score_ > 0.9


def test_wild_cells_of_a_test_file():
    run = select(table(), estimator="ridge", test=table(seed=1, a=[999], y=[0, -5000]), **QUICK)
    assert score(run) > 0.92
    assert "Test file: Left out 1 row" in notes(run) and "'y' has -5000 in row 4" in notes(run)


def test_a_test_target_that_has_moved_as_a_whole_is_scored_as_it_is():
    new = table(seed=1)
    run = select(table(), estimator="ridge", test=new.assign(y=new.y + 1000), **QUICK)
    assert score(run) < -1000 and "Left out" not in notes(run)


def test_a_code_is_missing_in_a_feature_and_named_in_a_target():
    run = select(table(a=[-200] * 24), estimator="ridge", **QUICK)
    coded, blank = table(5, a=[-200]), table(5, a=[np.nan])
    assert score(run) > 0.8 and run.predict(coded).tolist() == run.predict(blank).tolist()
    run = select(table(y=[-200] * 24), estimator="ridge", **QUICK)
    assert run.result["data"]["rows"] == 300
    assert "'y' is -200 in 24 rows" in notes(run) and "file.missing=-200" in notes(run)


def test_a_saved_model_keeps_its_bounds_and_transform_keeps_the_cell(tmp_path):
    select(table(), estimator="ridge", assess="none", **QUICK).save(tmp_path / "run")
    run, wild = load_run(tmp_path / "run"), table(5, a=[999])
    assert run.predict(wild).tolist() == run.predict(table(5, a=[np.nan])).tolist()
    header, rows = run.feature_table(wild)
    assert list(rows)[2][header.index("a")] == 999


def test_a_linear_model_follows_a_trend_for_twice_its_range():
    def rows(days):
        return pd.DataFrame({"dose": days, "y": 3.0 * days})

    train = rows(np.random.default_rng(0).uniform(0, 100, 200))
    run, later = select(train, estimator="ridge", assess="none", **QUICK), rows(np.arange(270.0))
    assert r2_score(later.y, run.predict(later)) > 0.999


def test_compound_growth_goes_on_but_a_slip_in_a_trend_is_wild():
    days = np.arange(450)
    frame = pd.DataFrame({"users": 1.03**days, "y": 3 * 1.03**days})
    run = select(frame[:300], estimator="ridge", test=frame[300:], **QUICK)
    assert score(run) > 0.999 and "wild" not in notes(run)
    frame = pd.DataFrame({"age": days / 3, "y": days + 0.5})
    frame.loc[400, "age"] = 999
    run = select(frame[:300], estimator="ridge", test=frame[300:], **QUICK)
    assert "'age' has 999" in notes(run)


def test_folds_name_the_files_rows_when_one_is_left_out(tmp_path):
    select(table(y=[999]), estimator="ridge", **QUICK).save(tmp_path / "run")
    folds, held_out = (pd.read_csv(tmp_path / f"run/{name}.csv") for name in ("folds", "held_out"))
    assert folds.row.tolist() == [1, 2, *range(4, 301)]
    assert set(held_out.row[held_out.split == 1]) == set(folds.row[folds.outer_1 == 1])


def test_wild_values_can_be_kept():
    run = select(table(a=[9999], y=[19_998]), estimator="ridge", file={"keep_wild": True}, **QUICK)
    assert run.result["data"]["rows"] == 300
    assert run.predict(table(5, a=[5000]))[2] == pytest.approx(10_000, rel=0.05)


def test_the_fingerprint_is_that_of_the_rows_as_read():
    frame, settings = table(y=[999]), Settings(target="y")
    inputs = read_inputs(frame, settings)
    assert len(inputs.train.target) == 299
    assert inputs.fingerprints() == {"data": read_training(frame, settings).fingerprint()}
