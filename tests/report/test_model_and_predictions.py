"""What the report draws from the model and its held-out predictions, against references."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import average_precision_score, mean_absolute_error, roc_auc_score

from swarm_ray import select
from swarm_ray.procedure.predictions import SELECTED
from swarm_ray.report import prediction_charts
from swarm_ray.report.run import render_report
from tests import samples


def result_of(data, **settings):
    """The procedure's own result, which a run hands only to its report."""
    with mock.patch("swarm_ray.report.run.render_report", lambda result: result):
        return select(data, backend="inline", evaluations=20, **settings)._report()


@pytest.fixture(scope="module")
def sales():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "day": rng.permutation(pd.date_range("2024-01-01", periods=200).astype(str)),
            "area": rng.uniform(0, 100, 200),
            "town": rng.choice(["east", "north", "west"], 200),
            "lift": rng.choice(["no", "yes"], 200),
        }
    )
    frame["price"] = 3 * frame.area + 50 * (frame.town == "west") + 20 * (frame.lift == "yes")
    frame["price"] += rng.normal(size=200) / 100
    return frame


@pytest.fixture(scope="module")
def by_time(sales):
    settings = {"target": "price", "time": "day", "scoring": "neg_mean_absolute_error"}
    return result_of(sales, estimator=LinearRegression(), min_features=3, **settings)


def test_partial_dependence_finds_the_planted_effects(by_time):
    found = {each.word: each for each in by_time.dependence}
    areas = np.array(found["area"].values.labels, float)
    assert np.polyfit(areas, found["area"].scores[:, 0], 1)[0] == pytest.approx(3, abs=0.01)
    town, lift = (
        dict(zip(found[name].values.labels, found[name].scores[:, 0], strict=True))
        for name in ("town", "lift")
    )
    steps = town["west"] - town["east"], town["north"] - town["east"], lift["yes"] - lift["no"]
    assert steps == pytest.approx((50, 0, 20), abs=0.05)


def test_each_period_is_scored_on_its_own_held_out_rows(by_time, sales):
    evidence, held_out = by_time.evidence, by_time.summary["held_out"]
    tested = sales.iloc[evidence.rows].assign(predicted=evidence.answer(SELECTED).predicted)
    assert sum(period["rows"] for period in held_out["periods"]) == len(tested)
    for period in held_out["periods"]:
        rows = tested[tested.day.between(period["start"], period["end"])]
        assert period["value"] == pytest.approx(-mean_absolute_error(rows.price, rows.predicted))


def test_a_numeric_targets_report_has_nothing_for_classes_or_for_a_saved_model(by_time):
    page = render_report(by_time).split("To reproduce it")[0]
    wanted = "Predicted against true", "Period by period", "RMSE", "LinearRegression()"
    assert [text for text in wanted if text not in page] == []
    assert [
        text for text in ("neg_", "ROC", "Confusion", "swarm-ray predict") if text in page
    ] == []


def test_the_curves_enclose_the_areas_that_scikit_learn_gives():
    data = pd.DataFrame(samples.table_columns(400, 2, share=0.25, gap=1))
    evidence = result_of(data, classifier="knn").evidence
    curves, scores = (
        prediction_charts.threshold_curves(evidence)[0],
        evidence.answer(SELECTED).scores,
    )
    folds = [evidence.fold_of_row == fold for fold in range(len(evidence.folds))]
    for curve, area in (curves.recall, roc_auc_score), (curves.precision, average_precision_score):
        expected = np.mean([area(evidence.y[rows] == 0, scores[rows, 0]) for rows in folds])
        assert curve.mean() == pytest.approx(expected, abs=0.006)
