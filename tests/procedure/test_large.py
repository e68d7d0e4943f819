"""Sampling, racing and time limits, with the thresholds lowered so that small data is large."""

import time

import numpy as np
import pandas as pd
import pytest

from swarm_ray import select
from swarm_ray.procedure import folds, racing, time_limit
from swarm_ray.progress.listener import Listener


def table(n_rows, seed=0):
    """Two strong columns, a faint one, and noise."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_rows, 12))
    return values, (values[:, :3] @ [2, 2, 0.3] + rng.logistic(size=n_rows) > 0).astype(int)


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr(racing, "MOST_UNRACED_ROWS", 2000)
    monkeypatch.setattr(racing, "FIRST_ROWS", 800)
    monkeypatch.setattr(folds, "MOST_ENCODED_ROWS", 6000)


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
    assert (run.predict(values[:12]) == "2").all()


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
