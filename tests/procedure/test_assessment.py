"""What a result says of held-out rows is true of them."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import fbeta_score, log_loss, make_scorer, recall_score, roc_auc_score

from swarm_ray import select
from swarm_ray.errors import InputError
from swarm_ray.procedure.intervals import Jackknife
from swarm_ray.report.verdict import findings

QUICK = {"classifier": "logistic", "n_jobs": 1}


def table(n_rows, seed=0, n_columns=5):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")
    return frame.assign(y=(frame.x0 + frame.x1 + rng.normal(size=n_rows) > 0) * 1)


def test_a_recall_is_as_sure_as_its_positive_rows_allow():
    def flagged(n_positives, seed):
        frame = table(1000, seed).assign(y=(np.arange(1000) % (1000 // n_positives + 1) == 0) * 1)
        return frame.assign(x0=frame.x0 + 12 * frame.y)

    test = flagged(6, 1)
    run = select(flagged(60, 0), target="y", test=test, scoring="recall", **QUICK)
    wilson = binomtest(6, 6).proportion_ci(method="wilson")
    assert (test.y.sum(), run.result["held_out"]["value"]) == (6, 1)
    assert run.result["held_out"]["value_interval"] == pytest.approx(wilson, abs=0.03)


def test_a_perfect_score_under_a_trend_is_clearly_better_than_the_mean():
    rng, t = np.random.default_rng(0), np.arange(400)
    X = np.column_stack([t * 0.4, t * 0.1, 0 * t]) + rng.normal(size=(400, 3)) * 8
    result = select(X, X[:, 0] + X[:, 1], split="runs", assess="holdout", regressor="ridge").result
    low, high = result["held_out"]["baselines"]["mean"]["lead"]
    assert 0 < low < 1 - result["held_out"]["baselines"]["mean"]["value"] < high
    assert "did not help: its" not in " ".join(findings(result))


def test_a_low_average_precision_can_be_clearly_better_than_a_guess():
    frame = table(12_000)
    is_rare = np.random.default_rng(1).logistic(size=len(frame)) < 1.5 * frame.x0 - 6
    result = select(
        frame.assign(y=is_rare), target="y", scoring="average_precision", assess="holdout", **QUICK
    ).result
    own, guess = result["held_out"]["value"], result["held_out"]["baselines"]["majority"]
    assert 5 * guess["value"] < own < 0.3
    assert 0 < guess["lead"][0] < own - guess["value"] < guess["lead"][1]


def test_the_areas_of_unequal_sites_are_weighted_by_their_rows(tmp_path):
    frame = table(912).assign(site=np.repeat(list("ABCD"), [510, 260, 84, 58]))
    run = select(frame, target="y", group="site", scoring="roc_auc", **QUICK)
    run.save(tmp_path / "out")
    sites = [rows for _, rows in pd.read_csv(tmp_path / "out/held_out.csv").groupby("group")]
    areas = [roc_auc_score(rows.actual, rows.probability_1) for rows in sites]
    assert list(map(len, sites)) == [510, 260, 84, 58]
    assert run.result["held_out"]["value"] == pytest.approx(
        np.average(areas, weights=[510, 260, 84, 58])
    )


def test_every_baseline_has_the_kept_features_and_one_has_only_those():
    result = select(table(400), target="y", keep=["x4"], max_features=2, **QUICK).result
    baselines, own = result["held_out"]["baselines"], result["held_out"]["value"]
    assert result["filter_selected"][0] == "x4"
    assert baselines["filter"]["value"] == pytest.approx(own, abs=0.03)
    assert baselines["l1_logistic"]["value"] == pytest.approx(own, abs=0.03)
    assert baselines["kept"]["size"] == 1 and baselines["kept"]["value"] < 0.58


def test_a_test_file_that_is_not_later_is_refused():
    frame = table(300).assign(day=pd.date_range("2024-01-01", periods=300))
    with pytest.raises(InputError, match="100 of the test rows are earlier"):
        select(frame[100:], target="y", time="day", test=frame[:100], **QUICK)
    assert select(frame[:200], target="y", time="day", test=frame[200:], **QUICK).selected


@pytest.mark.parametrize("min_features", [1, 3])
def test_a_column_that_only_positives_have_is_named_as_a_leak(min_features):
    frame = table(400, n_columns=25)
    frame["refund"] = np.where(frame.y, frame.x9 + 20, np.nan)
    run = select(frame, target="y", min_features=min_features, assess="none")
    assert any("'refund' alone predicts" in note for note in run.result["notes"])


def test_parts_that_sum_to_the_target_are_named_as_a_leak():
    frame = table(300)
    run = select(frame.assign(y=frame.x2 + frame.x3), target="y", regressor="ridge")
    assert any("Together, 'x2', 'x3' predict" in note for note in run.result["notes"])
    assert not any("predict" in note for note in select(frame, target="y", **QUICK).result["notes"])


@pytest.mark.parametrize("weighted", [False, True])
def test_a_scorer_s_held_out_score_is_that_of_the_delivered_model(weighted):
    train, test = (table(200, seed).assign(w=lambda rows: 1 + rows.y) for seed in (0, 1))
    options = {"weight": "w"} if weighted else {"ignore": ["w"]}
    scorer = make_scorer(fbeta_score, beta=2)
    run = select(train, target="y", test=test, scoring=scorer, evaluations=8, **options)
    weights = test.w if weighted else None
    expected = fbeta_score(test.y, run.predict(test), beta=2, sample_weight=weights)
    assert run.result["held_out"]["score"] == pytest.approx(expected)
    assert "Your scorer gives" in findings(run.result)[1]


@pytest.mark.slow
def test_probabilities_and_a_threshold_hold_with_few_rows_and_many_features():
    def genes(n_rows, seed):
        rng = np.random.default_rng(seed)
        y, X = rng.integers(2, size=n_rows), rng.normal(size=(n_rows, 1000))
        X[:, :5] += 0.7 * y[:, None]
        return X, y

    (new, y), figures = genes(600, 99), []
    for seed in range(4):
        run = select(*genes(60, seed), max_features=10, min_recall=0.9, positive="1", assess="none")
        figures.append([recall_score(y, run.predict(new)), log_loss(y, run.scores(new))])
    recall, loss = np.mean(figures, axis=0)
    assert recall > 0.88 and loss < np.log(2) + 0.02


def test_two_positives_or_two_groups_give_a_result():
    frame = table(120)
    rare = select(frame.assign(y=(frame.index % 60 == 7) * 1), target="y", outer={"repeats": 1})
    assert "Do not rely" in " ".join(findings(rare.result))
    sites = select(frame, target="y", groups=frame.index % 2, **QUICK).result["held_out"]
    assert (sites["splits"], sites["value"] > 0.65) == (2 * 3, True)


def test_a_nearly_constant_target_is_refused_for_that_reason():
    frame = table(100).assign(y=np.where(np.arange(100) == 5, 2.5, 1.5))
    with pytest.raises(InputError, match=r"always 1\.5: .* \(1 row\)"):
        select(frame, target="y", regressor="ridge")


@pytest.mark.parametrize("between", [0, 0.3])
def test_thinning_a_few_huge_units_keeps_an_interval_true(between):
    rng, units = np.random.default_rng(0), np.arange(4000) % 8
    jackknife = Jackknife(units, most_rows=200)
    masks = np.array(list(jackknife.replicates()))
    assert masks.any(axis=0).sum() == 1000
    samples = rng.normal(size=(400, 4000)) + between * rng.normal(size=(400, 8))[:, units]
    means = samples @ (masks.T / masks.sum(axis=1))
    low, high = np.transpose(list(map(jackknife.interval, samples.mean(axis=1), means)))
    assert np.mean((low < 0) & (high > 0)) > 0.93
    assert np.mean(high - low) < 2 * 2.365 * np.sqrt(1 / 1000 + between**2 / 8) * 1.05
