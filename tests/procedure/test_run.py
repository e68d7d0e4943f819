import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, matthews_corrcoef
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

from swarm_ray.config.algorithms import ALGORITHMS
from tests import samples
from tests.command import read_table, run, swarm_ray, write_table

KNN = ("--classifier", "knn")


@pytest.fixture
def data(tmp_path):
    return samples.table(tmp_path / "data.csv")


def test_the_papers_algorithms_are_assessed_with_both_of_their_classifiers(data, tmp_path):
    result = run(data, tmp_path / "out", "--algorithm", "pso-la", "--evaluations", "100")
    assert all(result["held_out"]["classifiers"][name]["macro_f1"] > 0.8 for name in ("knn", "svm"))


def test_a_default_run_finds_the_signal_and_fills_its_folder(data, tmp_path):
    result = run(data, tmp_path / "out")
    assert {"a", "b"} <= set(result["selected"])
    assert result == json.loads((tmp_path / "out/result.json").read_text())
    assert [result["data"][key] for key in ("rows", "features", "classes")] == [120, 8, 2]
    held_out = result["held_out"]
    assert (held_out["method"], held_out["splits"], held_out["rows"]) == ("nested", 15, 120)
    assert held_out["interval"][0] < held_out["accuracy"] < held_out["interval"][1]
    assert held_out["accuracy"] > 0.88 > 0.6 > held_out["baselines"]["majority"]["accuracy"]
    assert held_out["roc_auc"] > 0.9
    assert held_out["classifiers"] == {}
    plan = result["plan"]
    assert [plan[key] for key in ("rows", "searched_rows", "search_folds")] == [120, 120, 5]
    assert (plan["assessment"], plan["outer_splits"]) == ("nested", 15)
    assert result["stability"]["frequencies"]["a"] > 0.7
    features = read_table(tmp_path / "out/features.csv")
    assert {row["feature"] for row in features[:2]} == {"a", "b"}
    assert features[0]["points_to"] == "sick"
    last = read_table(tmp_path / "out/history.csv")[-1]
    assert int(last["evaluations"]) == result["search"]["evaluations"]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_search_score_is_that_of_the_selected_features(algorithm, tmp_path):
    data = samples.table(tmp_path / "data.csv", gap=1)
    options = ("--algorithm", algorithm, "--evaluations", 70, "--max-features", 4, *KNN)
    result = run(data, tmp_path / "out", "--assess", "none", "--keep", "noise0", *options)
    assert result["held_out"] is None
    assert result["search"]["evaluations"] <= 70
    frame, folds = pd.read_csv(data), pd.read_csv(tmp_path / "out/folds.csv")
    rounds = [PredefinedSplit(folds[name]) for name in folds if name.startswith("search")]
    cv = [split for each in rounds for split in each.split()]
    for point in [*result["curve"], {"selected": result["selected"], **result["search"]}]:
        assert "noise0" in point["selected"] and len(point["selected"]) <= 4
        values = scale(frame[point["selected"]])
        expected = cross_val_score(KNeighborsClassifier(), values, frame["class"], cv=cv)
        assert point["score"] == pytest.approx(expected.mean())


@pytest.mark.slow
def test_noise_scores_at_chance_and_says_so(tmp_path):
    scores, verdicts = [], []
    for seed in range(4):
        data = samples.table(tmp_path / f"{seed}.csv", n_rows=60, n_noise=100, gap=0, seed=seed)
        done = swarm_ray("run", data, "--out", tmp_path / str(seed), "--backend", "inline")
        result = json.loads((tmp_path / f"{seed}/result.json").read_text())
        scores.append((result["held_out"]["accuracy"], result["search"]["score"]))
        verdicts.append("did not help" in done.out)
    held_out, search = np.mean(scores, axis=0)
    assert held_out == pytest.approx(0.5, abs=0.07)
    assert search > held_out + 0.08
    assert sum(verdicts) >= 3


def test_the_test_file_has_no_say_in_the_selection(data, tmp_path):
    columns = samples.table_columns(seed=1)
    first = run(data, tmp_path / "1", "--test", write_table(tmp_path / "1.csv", columns))
    columns["class"], columns["noise1"] = columns["class"][::-1], columns["noise1"] * 100
    second = run(data, tmp_path / "2", "--test", write_table(tmp_path / "2.csv", columns))
    assert first["held_out"]["method"] == "test-file"
    assert first["held_out"]["accuracy"] > 0.85 > 0.7 > second["held_out"]["accuracy"]
    assert (first["selected"], first["curve"]) == (second["selected"], second["curve"])


def test_a_test_file_and_outer_folds_together(data, tmp_path):
    test = samples.table(tmp_path / "test.csv", seed=1, n_rows=50)
    result = run(data, tmp_path / "out", "--test", test, "--assess", "nested")
    assert (result["held_out"]["method"], result["held_out"]["rows"]) == ("test-file", 50)
    assert (result["outer"]["method"], result["outer"]["rows"]) == ("nested", 120)


def test_large_data_gets_one_holdout(data, tmp_path):
    result = run(data, tmp_path / "out", "--set", "outer.holdout_rows=100")
    assert (result["held_out"]["method"], result["held_out"]["rows"]) == ("holdout", 30)


def assert_together(folds, members):
    for name in folds.columns[1:]:
        assert (folds[name].groupby(members).nunique() == 1).all()


def test_a_patient_stays_on_one_side_of_every_split(tmp_path):
    columns = samples.table_columns(n_rows=30, gap=0)
    del columns["id"]
    columns = {name: np.repeat(values, 4) for name, values in columns.items()}
    columns["patient"] = np.repeat(np.arange(30), 4)
    result = run(write_table(tmp_path / "a.csv", columns), tmp_path / "out", "--group", "patient")
    assert_together(pd.read_csv(tmp_path / "out/folds.csv"), columns["patient"])
    low, high = result["held_out"]["interval"]
    assert low < 0.55 and high - low > 0.3  # 30 patients' worth of evidence, not 120 rows'


def test_identical_documents_stay_together_and_shared_ones_are_named(tmp_path):
    rows = samples.documents(40) * 2 + [("sport", "unheard")]
    train = samples.corpus(tmp_path / "train.tsv", rows)
    test = samples.corpus(tmp_path / "test.tsv", samples.documents(20, seed=1) + rows[:3])
    result = run(train, tmp_path / "out", "--test", test, "--assess", "nested")
    assert_together(pd.read_csv(tmp_path / "out/folds.csv"), [text for _, text in rows])
    notes = " ".join(result["notes"])
    assert "3 of the 23 test rows are also in the training data" in notes
    assert "have none of the selected terms" in notes
    assert ("bank", "banks") in {(each["feature"], each["word"]) for each in result["features"]}


def test_a_column_that_gives_the_label_away_is_named(data, tmp_path):
    columns = samples.table_columns(gap=1)
    columns["ward"] = np.where(columns["class"] == "sick", "east", "west")
    result = run(write_table(data, columns), tmp_path / "out", "--target", "class")
    assert [note[:6] for note in result["notes"] if "alone predicts" in note] == ["'ward'"]


def test_skewed_classes_open_with_the_roc_area_and_add_detection_rates(tmp_path):
    data = samples.table(tmp_path / "a.csv", share=0.2)
    done = swarm_ray("run", data, "--out", tmp_path / "1", "--backend", "inline")
    assert "ROC AUC" in done.out.splitlines()[0]
    rare = json.loads((tmp_path / "1/result.json").read_text())["held_out"]
    common = run(data, tmp_path / "2", "--positive", "well")["held_out"]
    assert (rare["positive"], common["positive"]) == ("sick", "well")
    assert rare["sensitivity"] == common["specificity"] == rare["per_class"]["sick"]["recall"]


@pytest.mark.slow
def test_a_class_with_fewer_rows_than_folds_works_and_is_named(shared_data, tmp_path):
    result = run(shared_data / "tables/zoo.csv", tmp_path / "out")
    assert result["held_out"]["accuracy"] > 0.8
    assert any("'amphibian' (4)" in note for note in result["notes"])


@pytest.mark.parametrize(
    ("scoring", "reference"),
    [("matthews_corrcoef", matthews_corrcoef), ("f1", partial(f1_score, pos_label="sick"))],
)
def test_the_held_out_score_is_by_the_scoring_of_the_search(scoring, reference, tmp_path):
    data = samples.table(tmp_path / "data.csv", gap=1, share=0.3)
    test = samples.table(tmp_path / "test.csv", gap=1, share=0.3, seed=1)
    result = run(data, tmp_path / "out", "--test", test, "--scoring", scoring)
    predicted = [row["prediction"] for row in swarm_ray("predict", tmp_path / "out", test).rows]
    expected = reference(pd.read_csv(test)["class"], predicted)
    assert result["held_out"]["score"] == pytest.approx(expected)
    assert f"{expected:.3f} on the test file" in (tmp_path / "out/report.html").read_text()
