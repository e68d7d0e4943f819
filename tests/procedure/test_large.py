"""Sampling, halving and time limits, with the thresholds lowered so that small data is large."""

import time

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from swarm_ray import select
from swarm_ray.core import plan
from swarm_ray.procedure import time_limit
from swarm_ray.progress.listener import Listener


def table(n_rows, seed=0):
    """Two strong columns, a faint one, and noise."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_rows, 12))
    return values, (values[:, :3] @ [2, 2, 0.3] + rng.logistic(size=n_rows) > 0).astype(int)


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr(plan, "MOST_SEARCHED_ROWS", 2000)
    monkeypatch.setattr(plan, "FIRST_HALVING_ROWS", 800)
    monkeypatch.setattr(plan, "MOST_ENCODED_ROWS", 6000)


def test_more_rows_settle_what_the_searched_sample_cannot(small_samples, tmp_path):
    run = select(*table(20_000))
    assert run.selected[:3] == ["1", "2", "3"] and len(run.selected) <= 4
    result = run.result
    assert (result["search"]["rows"], result["model"]["rows"]) == (800, 20_000)
    new, y = table(20_000, seed=1)
    low, high = result["held_out"]["interval"]
    assert low < np.mean(run.predict(new).astype(int) == y) < high
    run.save(tmp_path / "out")
    assert len(pd.read_csv(tmp_path / "out/held_out.csv")) == result["held_out"]["rows"] == 5000


def test_a_rare_class_keeps_its_rows_in_the_sample(small_samples):
    values, y = table(5000)
    y[:12], values[:12, 7] = 2, 9
    run = select(values, y, classifier="nb", assess="none")
    assert (run.predict(values[:12]) == 2).all()


def test_a_generous_time_limit_changes_nothing():
    limited, free = (
        select(*table(300), classifier="nb", time_limit=limit) for limit in ("1h", None)
    )
    assert limited.result["search"]["stop"] == "finished"
    assert (limited.selected, limited.result["held_out"]) == (
        free.selected,
        free.result["held_out"],
    )


def test_a_time_limit_that_has_run_out_still_gives_an_assessed_model(monkeypatch):
    monkeypatch.setattr(time_limit, "QUICK_ROWS", 400)
    monkeypatch.setattr(
        Listener, "__init__", lambda self: setattr(self, "started", time.monotonic() - 60)
    )
    result = select(*table(3000), classifier="logistic", time_limit=60).result
    assert (result["search"]["stop"], result["held_out"]["method"]) == ("time-limit", "holdout")
    assert result["held_out"]["accuracy"] > 0.6
    assert any("used 400 of the 3,000 rows" in note for note in result["notes"])


def rare_class(n_rows, seed):
    """One row in 400 is positive, and three of twelve columns say which."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_rows, 12))
    odds = values[:, :3] @ [1.2, 0.9, 0.7] - 7.3
    return values, (odds + rng.logistic(size=n_rows) > 0).astype(int), odds


@pytest.mark.slow
def test_a_rare_class_in_a_long_table_gets_its_features_and_a_true_score(small_samples):
    run = select(*rare_class(60_000, 0)[:2])
    assert run.selected[:3] == ["1", "2", "3"] and len(run.selected) <= 4
    new, y, odds = rare_class(200_000, 1)
    fresh = roc_auc_score(y, run.scores(new)[:, 1])
    assert fresh > roc_auc_score(y, odds) - 0.015
    low, high = run.result["held_out"]["value_interval"]
    assert low < fresh < high


def test_tested_rows_stand_for_the_data(monkeypatch):
    monkeypatch.setattr(plan, "MOST_TESTED_ROWS", 500)
    values, y, _ = rare_class(40_000, 0)
    held_out = select(values, y, classifier="nb", evaluations=10).result["held_out"]
    assert held_out["rows"] < 5000
    assert held_out["per_class"]["1"]["support"] < 3 * y.mean() * held_out["rows"]


def test_the_outer_split_finds_a_rare_flag_that_decides_a_numeric_target(small_samples):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(40_000, 8))
    values[:, 5] = rng.random(len(values)) < 0.001
    y = values[:, 0] + 150 * values[:, 5] + rng.normal(size=len(values)) / 2
    run = select(values, y)
    assert run.selected == ["1", "6"]
    assert run.result["held_out"]["r2"] > 0.95


def test_another_algorithm_s_subset_is_never_replaced_by_a_ranking_s(small_samples):
    run = select(
        *table(3000), algorithm="pso", classifier="nb", prefilter=10, evaluations=30, assess="none"
    )
    assert "Checking on more rows" not in run.result["seconds"]
    assert run.result["search"]["score"] == run.history[-1]["best_score"]


def test_a_sample_that_is_the_whole_job_is_as_sure_as_its_rare_rows():
    values, y, _ = rare_class(100_000, 0)
    frame = pd.DataFrame(values).add_prefix("x").assign(y=y)
    run = select(frame, target="y", max_rows=8000, assess="none")
    assert {"x0", "x1", "x2"} <= set(run.selected)
