"""Studies of a numeric target, and studies that are ranked by their own scoring."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import get_scorer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from swarm_ray.errors import InputError
from tests.command import write_table

WITH_TEST = '[{path = "one.csv", test = "two.csv"}]'
BOTH = '[{name = "one feature", algorithm = "ga", max_features = 1}, "all"]'


@pytest.fixture
def prices(bench):
    """The training rows and the test rows, which replace the bench's tables."""
    parts = []
    for seed, name in enumerate(["one.csv", "two.csv"]):
        values = np.random.default_rng(seed).normal(size=(60, 6))
        y = values[:, :3].sum(axis=1) + np.random.default_rng(9).normal(size=60) / 3
        write_table(bench.folder / name, dict(zip("abcdef", values.T, strict=True)) | {"target": y})
        parts.append((values, y))
    return parts


@pytest.mark.parametrize(
    ("scoring", "key", "name"),
    [
        ("r2", "r2", "R²"),
        ("neg_mean_absolute_error", "mae", "MAE"),
        ("neg_median_absolute_error", "score", "median absolute error"),
    ],
)
def test_a_numeric_target_is_ranked_by_its_scoring_on_held_out_rows(
    bench, prices, scoring, key, name
):
    top, stated = (
        'seeds = 1\nregressors = ["ridge"]',
        f'scoring = "{scoring}"\nloss = "squared"' * (key != "r2"),
    )
    summary = bench.run(BOTH, top, stated, WITH_TEST)
    assert (summary["measure"], summary["failures"]) == (key, [])
    assert f"by held-out {name} on 1 data set, all has the best mean rank" in summary["verdicts"][0]
    model = make_pipeline(StandardScaler(), Ridge()).fit(*prices[0])
    expected = get_scorer(scoring)(model, *prices[1])
    (row,) = bench.rows(algorithm="all", regressor="ridge")
    assert float(row["score"]) == pytest.approx(expected)
    bold = bench.text("tables.md").split("| one | all † | 1 |")[1].split("**")[1]
    assert float(bold) == pytest.approx(abs(expected), abs=1e-4)


def test_a_numeric_target_needs_no_setting_and_gets_nothing_for_classes(bench, prices):
    summary = bench.run(top='seeds = 1\nheld_out_points = 2\nalso_assess_with = ["ridge"]')
    assert (summary["measure"], summary["failures"]) == ("r2", [])
    assert bench.rows("curves.csv", measure="held-out R² with ridge")
    for name in ("results.csv", "curves.csv", "tables.md"):
        assert not [word for word in ("accuracy", "F1", "class") if word in bench.text(name)]


def test_classes_are_ranked_by_their_scoring_too(bench):
    summary = bench.run(BOTH, "seeds = 1", 'scoring = "roc_auc"', WITH_TEST)
    assert "by held-out ROC AUC" in summary["verdicts"][0]
    train, test = (
        np.loadtxt(bench.folder / name, delimiter=",", skiprows=1, usecols=range(6))
        for name in ("one.csv", "two.csv")
    )
    y = np.arange(60) % 2
    model = make_pipeline(StandardScaler(), KNeighborsClassifier()).fit(train, y)
    expected = get_scorer("roc_auc")(model, test, y)
    assert float(bench.rows(algorithm="all")[0]["score"]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"top": 'rank_by = "accuracy"'}, "does not suit .* use r2, rmse, mae"),
        ({"top": 'also_assess_with = ["nb"]'}, "nb is not for regression"),
        ({"top": 'classifiers = ["nb"]\nregressors = ["knn"]'}, "only one of"),
        ({"data": '["one.csv", "example:wine"]'}, "wine has classes but one has a numeric target"),
    ],
)
def test_what_does_not_suit_the_target_is_refused_before_any_work(bench, prices, parts, message):
    with pytest.raises(InputError, match=message):
        bench.run(**parts)
    assert not bench.out.exists()
