import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from swarm_ray import select


@pytest.fixture
def sales():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 4)), columns=list("abcd"))
    frame["year"], frame["weight"] = rng.integers(2001, 2011, 400), rng.uniform(0.5, 3, 400)
    return frame.assign(price=3 * frame["a"] + frame["b"] + rng.normal(size=400))


def test_outer_folds_test_ever_later_years_whatever_the_files_order(sales, tmp_path):
    settings = {"target": "price", "time": "year", "ignore": ["weight"], "regressor": "ridge"}
    run = select(sales, **settings)
    assert run.selected == ["a", "b"]
    run.save(tmp_path / "out")
    tested = pd.read_csv(tmp_path / "out/held_out.csv")
    years = sales["year"].to_numpy()[tested["row"] - 1]
    spans = pd.Series(years).groupby(tested["split"]).agg(["min", "max"])
    assert spans["min"].iloc[0] > 2001 and (spans["max"].to_numpy()[:-1] < spans["min"][1:]).all()
    ordered = select(sales.sort_values("year"), **settings).result["held_out"]
    assert ordered["r2"] == pytest.approx(run.result["held_out"]["r2"])
    assert ordered["periods"][-1]["end"] == "2010"


def test_weights_reach_the_score_and_a_row_of_weight_zero_counts_for_nothing(sales, tmp_path):
    settings = {"target": "price", "weight": "weight", "ignore": ["year"], "regressor": "ridge"}
    run = select(sales, **settings)
    run.save(tmp_path / "out")
    tested = pd.read_csv(tmp_path / "out/held_out.csv")
    weights = sales["weight"].to_numpy()[tested["row"] - 1]
    expected = r2_score(tested["actual"], tested["prediction"], sample_weight=weights)
    assert run.result["held_out"]["r2"] == pytest.approx(expected)

    wild = sales.head(100).assign(price=lambda rows: 1e6 * rows["d"], weight=0.0)
    with_them = select(pd.concat([wild, sales]), **settings)
    assert with_them.result["held_out"] == run.result["held_out"]


def test_heavy_rows_decide_the_selection(sales):
    is_heavy = np.arange(400) < 100
    y = np.where(is_heavy, sales["c"], sales["d"]) > 0
    settings = {"max_features": 1, "assess": "none"}
    assert select(sales[list("abcd")], y, **settings).selected == ["d"]
    weighted = select(sales[list("abcd")], y, sample_weight=1 + 49 * is_heavy, **settings)
    assert weighted.selected == ["c"]
