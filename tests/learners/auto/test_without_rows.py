"""Only a model that the user names holds training rows."""

import json
from pathlib import Path

import numpy as np
import pytest

from benchmarks.problems import fit_learner
from swarm_ray import load_run, select
from swarm_ray.config import Settings
from tests.learners.reference import random_corpus, random_table

RELEASED = Path(__file__).parents[2] / "fixtures" / "format-1"
QUICK = {"assess": "none", "backend": "inline", "evaluations": 30}


def rings(n_rows=300):
    """Classes that KNN and the SVM tell apart best."""
    X = np.random.default_rng(0).normal(size=(n_rows, 4))
    return X, ((X**2).sum(axis=1) > 3.4).astype(int)


def amounts(X, y):
    return X, y + np.random.default_rng(0).normal(size=len(y))


def says_it_holds_rows(run, folder):
    run.export(folder / "model.onnx")
    return any("holds training rows" in note for note in run.notes)


@pytest.mark.parametrize(
    ("X", "y"),
    [
        rings(307),
        amounts(*rings(307)),
        random_corpus(0, 307),
        amounts(*random_corpus(0, 307)),
        random_table(0, 47, 20_001, 2),
        random_table(0, 607, 5, 101),
    ],
    ids=["classes", "numbers", "terms", "terms and numbers", "wide", "many classes"],
)
def test_a_blend_has_no_member_that_stores_rows(X, y):
    changed = Settings(knn={"neighbors": 3}, svm={"c": 1})
    state = fit_learner(X, y, changed).state()
    names = {str(state[key]) for key in state if key.endswith(".name")}
    assert names and not names & {"knn", "svm"}


@pytest.mark.parametrize("algorithm", ["guided", "pso"])
def test_auto_searches_with_rows_and_delivers_none_at_any_size(algorithm, tmp_path):
    run = select(*rings(), algorithm=algorithm, min_features=3, **QUICK)
    searched = run.result["search"]["classifier"]
    assert {each["name"] for each in searched.get("members", [searched])} & {"knn", "svm"}
    assert "mlp" in {each["name"] for each in run.result["model"]["parameters"]["members"]}
    run.save(tmp_path / "run")
    for point in run.result["curve"]:
        assert not says_it_holds_rows(load_run(tmp_path / "run", point["size"]), tmp_path)


def test_a_papers_algorithm_searches_alike_under_auto_and_knn():
    settings = QUICK | {"algorithm": "pso", "assess": "holdout"}
    auto, knn = (select(*rings(), model=name, **settings).result for name in ("auto", "knn"))
    assert auto["search"]["fold_scores"] == knn["search"]["fold_scores"]
    assert (auto["model"]["name"], knn["model"]["name"]) == ("auto", "knn")
    assert auto["held_out"]["classifiers"]["knn"]["accuracy"] == knn["held_out"]["accuracy"]


@pytest.mark.parametrize("name", ["knn", "svm", "mlp"])
def test_export_says_when_a_named_model_holds_rows(name, tmp_path):
    run = select(*rings(), model=name, **QUICK)
    assert says_it_holds_rows(run, tmp_path) == (name != "mlp")


def test_export_says_so_of_a_released_blend(tmp_path):
    folder = RELEASED / "classes-auto"
    members = json.loads((folder / "result.json").read_text())["model"]["parameters"]["members"]
    assert {each["name"] for each in members} & {"knn", "svm"}
    assert says_it_holds_rows(load_run(folder), tmp_path)
