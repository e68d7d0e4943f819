import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from swarm_ray import load_run
from tests import samples
from tests.command import read_table, run, swarm_ray, write_table


@pytest.fixture
def files(tmp_path):
    return [samples.table(tmp_path / f"{seed}.csv", seed=seed, gap=1.2) for seed in (0, 1)]


@pytest.fixture
def folder(files, tmp_path):
    run(files[0], tmp_path / "out", "--test", files[1], "--classifier", "knn")
    return tmp_path / "out"


@pytest.mark.parametrize("classifier", ["knn", "svm", "linear-svm", "logistic", "nb"])
@pytest.mark.parametrize("kind", ["table", "text"])
def test_predict_reproduces_the_reported_score(classifier, kind, files, tmp_path):
    truth = [row["class"] for row in read_table(files[1])]
    if kind == "text":
        rows = [samples.documents(seed=seed) for seed in (0, 1)]
        files = [samples.corpus(tmp_path / f"{n}.tsv", each) for n, each in enumerate(rows)]
        truth = [label for label, _ in rows[1]]
    options = ("--test", files[1], "--classifier", classifier, "--max-features", 3)
    result = run(files[0], tmp_path / "out", *options)
    rows = swarm_ray("predict", tmp_path / "out", files[1], "--scores").rows
    accuracy = np.mean([row["prediction"] for row in rows] == np.array(truth))
    assert 0.6 < accuracy == result["held_out"]["accuracy"]
    prefix = "score" if "svm" in classifier else "probability"
    assert list(rows[0])[-2:] == [f"{prefix}_{name}" for name in sorted(set(truth))]


def test_every_saved_size_predicts_like_scikit_learn(folder, files):
    train, test = map(pd.read_csv, files)
    curve = load_run(folder).result["curve"]
    assert len(curve) > 1
    for point in curve:
        names = point["selected"]
        reference = make_pipeline(StandardScaler(), KNeighborsClassifier())
        reference.fit(train[names], train["class"])
        saved = load_run(folder, size=point["size"])
        assert saved.selected == names
        assert saved.predict(test[names]).tolist() == reference.predict(test[names]).tolist()
        np.testing.assert_allclose(saved.scores(test), reference.predict_proba(test[names]))


def test_only_the_selected_columns_are_needed_in_any_order(folder, files, tmp_path):
    columns, selected = samples.table_columns(seed=1, gap=1.2), load_run(folder).selected
    fewer = {name: columns[name] for name in [*reversed(selected), "id"]}
    found = swarm_ray("predict", folder, write_table(tmp_path / "few.csv", fewer)).rows
    assert found == swarm_ray("predict", folder, files[1]).rows
    assert [row["id"] for row in found] == columns["id"]
    del fewer["a"]
    done = swarm_ray("predict", folder, write_table(tmp_path / "few.csv", fewer))
    assert (done.status, "'a'" in done.err) == (2, True)


def test_transform_keeps_ids_values_and_labels(folder, files, tmp_path):
    assert swarm_ray("transform", folder, files[1], "--out", tmp_path / "cut.csv").status == 0
    names = ["id", *load_run(folder).selected, "class"]
    assert read_table(tmp_path / "cut.csv") == [
        {name: row[name] for name in names} for row in read_table(files[1])
    ]


def test_no_output_replaces_an_input(folder, files):
    for path in (*files, folder / "features.csv"):
        before = path.read_bytes()
        assert swarm_ray("predict", folder, files[1], "--out", path).status == 2
        assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["model.json", "model.npz", "result.json"])
def test_a_damaged_file_is_named(name, folder, files):
    (folder / name).write_bytes((folder / name).read_bytes()[:200])
    done = swarm_ray("predict", folder, files[1])
    assert (done.status, name in done.err, done.err.count("\n")) == (2, True, 1)


def test_a_model_needs_neither_ray_nor_scikit_learn(folder, files):
    script = (
        "import sys, swarm_ray; print(len(swarm_ray.load_run(sys.argv[1]).predict(sys.argv[2])),"
        "{'ray', 'sklearn'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, folder, files[1]], text=True)
    assert printed.strip() == "120 set()"
