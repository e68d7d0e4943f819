"""Run folders as releases 0.1.0 and 0.2.0 stored them. They must open in every later release.

`long-boosting` was written with the limits lowered, so that its table was held as a long one is.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from swarm_ray import load_run
from tests.command import run, swarm_ray

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"
RUNS = sorted(path.parent for path in FIXTURES.glob("*/run.json"))


def data_of(folder):
    return FIXTURES / json.loads((folder / "run.json").read_text())["data"]


@pytest.fixture(params=RUNS, ids=lambda folder: folder.name)
def folder(request, in_batches):
    if request.param.name.startswith("long"):
        in_batches(piece_bytes=500)
        request.getfixturevalue("as_float32")
    return request.param


def test_it_predicts_what_it_did(folder):
    expected = pd.read_csv(FIXTURES / f"{folder.name}.predictions.csv")
    saved, data = load_run(folder), data_of(folder)
    if saved.classes:
        assert saved.predict(data).tolist() == expected.prediction.tolist()
    scores = expected.iloc[:, -(len(saved.classes) or 1) :]
    np.testing.assert_allclose(saved.scores(data), scores, atol=1e-4)
    assert len(load_run(folder, size=1).predict(data)) == len(expected)


def test_its_result_is_migrated_and_loses_nothing(folder):
    def holds(new, old):
        if isinstance(old, dict):
            return all(key in new and holds(new[key], old[key]) for key in old)
        return new == old

    stored, result = json.loads((folder / "result.json").read_text()), load_run(folder).result
    assert (stored.pop("format"), result["format"]) == (1, 2)
    assert holds(result, stored)
    assert {"split", "model", "filter_selected"} < result.keys()
    assert result["data"]["used_rows"] == result["data"]["rows"]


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
    assert names == {"knn", "svm", "linear-svm", "logistic", "nb", "auto", "boosting"}


def test_a_run_on_columns_that_are_now_read_differently_predicts_and_resumes(tmp_path):
    """0.2.0 left out a repeating id and an address, and took dates and durations for categories."""
    source = FIXTURES / "read-differently"
    folder, data = shutil.copytree(source / "run", tmp_path / "run"), source / "data.csv"
    expected = pd.read_csv(source / "predictions.csv").iloc[:, -2:]
    np.testing.assert_allclose(load_run(folder).scores(data), expected, atol=1e-9)
    (folder / "result.json").unlink()
    done = swarm_ray("resume", folder, "--data", data, "--json")
    assert json.loads(done.out)["selected"] == ["x", "sold", "took"]
