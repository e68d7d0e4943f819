import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import log_loss, roc_auc_score

from swarm_ray import SwarmSelector, load_run, select
from swarm_ray.errors import InputError
from swarm_ray.progress.listener import Listener
from swarm_ray.study.runner import run_study
from tests import samples
from tests.command import read_table, run


@pytest.fixture
def data(tmp_path):
    return samples.table(tmp_path / "data.csv", gap=1, share=0.3)


@pytest.mark.parametrize("classifier", ["auto", "knn"])
def test_every_interface_chooses_the_same_subset(classifier, data, tmp_path):
    options = ("--classifier", classifier, "--assess", "none", "--evaluations", 200)
    chosen = run(data, tmp_path / "out", *options)["selected"]
    for source in data, pd.read_csv(data), pl.read_csv(data):
        assert (
            select(source, classifier=classifier, assess="none", evaluations=200).selected == chosen
        )

    (tmp_path / "study.toml").write_text(
        f'data = ["data.csv"]\nalgorithms = ["guided"]\nclassifiers = ["{classifier}"]\n'
        'seeds = [0]\n[settings]\nassess = "none"\nevaluations = 200'
    )
    run_study(tmp_path / "study.toml", tmp_path / "study", {"backend": "inline"}, Listener())
    assert [row["feature"] for row in read_table(tmp_path / "study/selected.csv")] == chosen

    frame, fold = pd.read_csv(data), pd.read_csv(tmp_path / "out/folds.csv")["search_1"]
    cv = [(np.flatnonzero(fold != n), np.flatnonzero(fold == n)) for n in sorted(set(fold))]
    selector = SwarmSelector(classifier, cv=cv, max_evaluations=200)
    assert (
        list(selector.fit(frame.drop(columns="class"), frame["class"]).get_feature_names_out())
        == chosen
    )


def test_a_saved_selection_opens_and_predicts_the_same(data, tmp_path, monkeypatch):
    frame = pd.read_csv(data)
    monkeypatch.chdir(tmp_path)
    before = set(tmp_path.iterdir())
    found = select(frame, target="class", max_features=3, assess="holdout")
    assert set(tmp_path.iterdir()) == before
    assert "Selected" in found._repr_html_()
    found.save("saved")
    load_run("saved").save("copy")
    loaded = load_run("copy")
    assert (loaded.selected, loaded.result["held_out"]) == (
        found.selected,
        found.result["held_out"],
    )
    np.testing.assert_array_equal(loaded.scores(frame), found.scores(frame))
    with pytest.raises(InputError, match="never overwritten"):
        found.save("saved")


def test_an_estimator_is_assessed_and_all_but_its_model_is_saved(tmp_path):
    frame = pd.read_csv(samples.table(tmp_path / "data.csv", gap=3))
    X, y = frame[["a", "b", "noise0"]], frame["class"]
    forest = ExtraTreesClassifier(5, class_weight={"sick": 2, "well": 1})
    found = select(X, y, estimator=forest, assess="holdout", evaluations=6, folds=2)
    assert found.result["held_out"]["roc_auc"] > 0.9
    assert (found.predict(X) == y).all()  # full-grown trees know their training rows
    with pytest.warns(UserWarning, match="not the model"):
        found.save(tmp_path / "saved")
    loaded = load_run(tmp_path / "saved")
    np.testing.assert_array_equal(loaded.transform(X), found.transform(X))
    with pytest.raises(InputError, match="not saved"):
        loaded.predict(X)


@pytest.mark.parametrize("scoring", ["roc_auc", "neg_log_loss"])
def test_the_users_metric_runs_through_everything(scoring, data, tmp_path):
    test = pd.read_csv(samples.table(tmp_path / "test.csv", gap=1, share=0.3, seed=1))
    y = test.pop("class")
    found = select(data, test=(test, y), scoring=scoring)
    held_out, sick = found.result["held_out"], found.scores(test)[:, 0]
    expected = (
        roc_auc_score(y == "sick", sick) if "auc" in scoring else -log_loss(y == "sick", sick)
    )
    assert held_out["metric"] == scoring
    assert held_out["score"] == held_out["value"] == pytest.approx(expected)
    assert held_out["value_interval"][0] < expected < held_out["value_interval"][1]
    assert held_out["by_size"][str(len(found.selected))]["value"] == pytest.approx(expected)
    for baseline in held_out["baselines"].values():
        assert np.mean(baseline["lead"]) == pytest.approx(expected - baseline["value"])


def test_a_threshold_is_set_on_training_rows_and_tested_on_outer_folds(tmp_path):
    data = samples.table(tmp_path / "data.csv", n_rows=600, gap=0.8, share=0.15, n_noise=1)
    plain = select(data, assess="nested").result["held_out"]
    found = select(data, assess="nested", min_recall=0.9)
    assert plain["sensitivity"] < 0.6 and 0.8 < found.result["held_out"]["sensitivity"] < 1
    found.save(tmp_path / "out")
    rows = pd.read_csv(tmp_path / "out/held_out.csv")
    assert sorted(rows["row"]) == list(range(1, 601))
    recall = (rows["prediction"][rows["actual"] == "sick"] == "sick").mean()
    assert recall == pytest.approx(found.result["held_out"]["sensitivity"])
    loaded = load_run(tmp_path / "out")
    is_called = loaded.scores(data)[:, 0] >= loaded.result["model"]["threshold"]
    assert ((loaded.predict(data) == "sick") == is_called).all()


def test_a_category_points_to_a_class_level_by_level():
    rng = np.random.default_rng(0)
    paperless = rng.random(400) < 0.6
    churns = rng.random(400) < np.where(paperless, 0.8, 0.1)
    frame = pd.DataFrame({"paperless": np.where(paperless, "Yes", "No"), "x": rng.random(400)})
    found = select(frame, np.where(churns, "left", "stayed"), assess="none")
    assert found.result["features"][0]["points_to"] == "Yes → left; No → stayed"


def test_an_estimators_name_replaces_a_config_files_model_and_keeps_its_task(tmp_path):
    (tmp_path / "a.toml").write_text('regressor = "ridge"\nmax_features = 2\nassess = "none"')
    values = np.random.default_rng(0).normal(size=(60, 3))
    ratings = np.digitize(values[:, 0], [-0.5, 0.5])  # classes, but for the file's task
    result = select(values, ratings, estimator="knn", config=tmp_path / "a.toml").result
    assert (result["model"]["name"], result["data"]["task"]) == ("knn", "regression")
