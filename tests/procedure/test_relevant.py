import csv
import json

import numpy as np

from swarm_ray import select
from swarm_ray.learners.compiled import CompiledScorer
from tests import samples
from tests.command import run, swarm_ray, write_table

QUICK = ("--classifier", "nb", "--assess", "none", "--set", "guided.trials=0")


def names(result):
    return {each["feature"] for each in result["relevant"]}


def test_resume_adds_the_list_and_keeps_the_scores(tmp_path, monkeypatch):
    out = tmp_path / "out"
    first = run(samples.table(tmp_path / "data.csv"), out, *QUICK)
    assert "relevant" not in first and not (out / "relevant.csv").exists()
    scored, score = [], CompiledScorer.score
    monkeypatch.setattr(
        CompiledScorer, "score", lambda self, masks: scored.append(masks) or score(self, masks)
    )

    swarm_ray("resume", out)
    without = len(scored)  # what any resume scores again
    more = json.loads(swarm_ray("resume", out, "--relevant", "--json").out)
    assert len(scored) == 2 * without
    assert names(more) == {"a", "b"} and more["selected"] == first["selected"]
    with (out / "relevant.csv").open(encoding="utf-8-sig") as file:
        rows = [row | {"q_value": float(row["q_value"])} for row in csv.DictReader(file)]
    assert rows == more["relevant"]

    assert swarm_ray("resume", out, "--no-relevant").status == 0
    assert not (out / "relevant.csv").exists()


def test_text_lists_its_topic_words(tmp_path):
    data = samples.corpus(tmp_path / "data.tsv", samples.documents())
    result = run(data, tmp_path / "out", *QUICK, "--relevant", "--false-discovery-rate", 0.02)
    words = {word for term in names(result) for word in term.split()}
    assert words == {"goal", "race", "team", "bank", "trade", "price"}


def test_gaps_count_though_the_learner_fills_them(tmp_path):
    columns = samples.table_columns(n_noise=0)
    columns["test"] = np.where(columns["class"] == "sick", np.nan, 1 + np.arange(120) % 3 % 2)
    data = write_table(tmp_path / "data.csv", columns)
    assert "test" in names(run(data, tmp_path / "out", *QUICK, "--target", "class", "--relevant"))


def test_a_passed_deadline_leaves_the_result_and_a_note():
    X = np.random.default_rng(0).normal(size=(60, 3))
    settings = {"classifier": "nb", "assess": "none", "n_jobs": 1, "time_limit": 0.001}
    result = select(X, X[:, 0] > 0, relevant=True, **settings).result
    assert result["selected"] and "relevant" not in result
    assert any("--relevant" in note for note in result["notes"])
