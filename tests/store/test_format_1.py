"""Run folders as release 0.1.0 stored them. They must open, unchanged, in every later release."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from swarm_ray import load_run
from tests.command import read_table, run, swarm_ray

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"
RUNS = sorted(path.parent for path in FIXTURES.glob("*/run.json"))


def data_of(folder):
    return FIXTURES / json.loads((folder / "run.json").read_text())["data"]


@pytest.mark.parametrize("folder", RUNS, ids=lambda folder: folder.name)
def test_it_predicts_what_it_did(folder):
    expected = read_table(FIXTURES / f"{folder.name}.predictions.csv")
    saved = load_run(folder)
    assert saved.predict(data_of(folder)).tolist() == [row["prediction"] for row in expected]
    scores = [list(row.values())[-len(saved.classes) :] for row in expected]
    np.testing.assert_allclose(saved.scores(data_of(folder)), np.array(scores, float), atol=1e-4)
    assert len(load_run(folder, size=1).predict(data_of(folder))) == len(expected)


@pytest.mark.parametrize("folder", RUNS, ids=lambda folder: folder.name)
def test_resume_keeps_its_result_or_extends_it_as_an_unbroken_run_would(folder, tmp_path):
    copy, data = shutil.copytree(folder, tmp_path / "run"), data_of(folder)
    stored = load_run(folder).result
    done = swarm_ray("resume", copy, "--data", data, "--evaluations", 1, "--json")
    assert json.loads(done.out) == stored
    (copy / "result.json").unlink()
    done = swarm_ray("resume", copy, "--data", data, "--json")
    unbroken = run(data, tmp_path / "new", "--config", folder / "config.toml")
    assert [json.loads(done.out)[key] for key in ("selected", "held_out")] == [
        unbroken[key] for key in ("selected", "held_out")
    ]


def test_resume_takes_a_table_that_is_now_held_as_float32(tmp_path, in_batches, as_float32):
    in_batches(piece_bytes=500)
    folder = FIXTURES / "table-knn"
    copy, data = shutil.copytree(folder, tmp_path / "run"), data_of(folder)
    (copy / "result.json").unlink()
    done = swarm_ray("resume", copy, "--data", data, "--json")
    assert done.status == 0, done.err
    assert json.loads(done.out)["status"] == "complete"


def test_every_classifier_has_a_stored_run():
    names = {load_run(folder).result["search"]["classifier"]["name"] for folder in RUNS}
    assert names == {"knn", "svm", "linear-svm", "logistic", "nb"}
