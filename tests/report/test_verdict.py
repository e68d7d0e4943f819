"""The short answer, on results whose figures are known."""

import re
from pathlib import Path

import pytest

from swarm_ray import load_run
from swarm_ray.cli.summary import print_summary
from swarm_ray.report import plots
from swarm_ray.report.models import model_name
from swarm_ray.report.score import score_verdict
from swarm_ray.report.verdict import filter_offer, findings, headline, score_rows, verdict

FIXTURES = Path(__file__).parents[1] / "fixtures/format-1"
FORMAT_1 = sorted([*FIXTURES.glob("table-*/result.json"), *FIXTURES.glob("corpus-*/result.json")])
AHEAD, LEVEL, BEHIND = [0.01, 0.1], [-0.04, 0.05], [-0.1, -0.01]


def result_with(majority=AHEAD, all_features=LEVEL, filter=LEVEL, model=None, **held_out):
    def scores(value, size):
        return {"value": value, "value_interval": [value - 0.1, value + 0.1], "size": size}

    baselines = {
        "majority": scores(0.5, 0) | {"lead": majority},
        "all_features": scores(0.8, 9) | {"lead": all_features},
        "filter": scores(0.8, 2) | {"lead": filter},
    }
    usual = {"method": "nested", "metric": "roc_auc", "skewed": False, "baselines": baselines}
    return {
        "data": {"kind": "table", "features": 9, "classes": 2, "task": "classification"},
        "split": {"reason": "shuffled folds"},
        "search": {"scoring": "accuracy"},
        "selected": ["a", "b"],
        "filter_selected": ["a", "c"],
        "model": model,
        "held_out": scores(0.8, 2) | usual | held_out,
    }


@pytest.mark.parametrize(
    ("leads", "claim", "tone"),
    [
        ({"all_features": AHEAD}, "The selection helped", "good"),
        ({"all_features": LEVEL}, "The short list shows no clear loss", "good"),
        ({"all_features": None}, "The short list shows no clear loss", "good"),
        ({"all_features": [-0.012, -0.002]}, "The short list costs little", "good"),
        ({"all_features": [-0.3, -0.1]}, "The short list has a price", "neutral"),
        ({"filter": BEHIND}, "A simpler method beat the selection", "warning"),
        ({"majority": LEVEL, "all_features": AHEAD}, "The selection did not help", "warning"),
    ],
)
def test_the_verdict_warns_only_of_a_failure(leads, claim, tone):
    result = result_with(**{"majority": [0.2, 0.4]} | leads)
    (sentence,) = findings(result)
    assert (sentence.split(":")[0], verdict(result).tone) == (claim, tone)


def test_a_small_loss_is_told_with_its_paired_interval():
    result = result_with(majority=[0.2, 0.4], all_features=[-0.012, -0.002])
    grounds = verdict(result).grounds  # 0.3 of the 0.307 that all features gain
    assert "keeps 98% of what all 9 features gain" in grounds and "worse by 0.007" in grounds
    assert score_rows(result)[1][3:] == ("+0.007", "+0.002 to +0.012", "better")
    assert score_rows(result_with(all_features=[0.0001, 0.002]))[1][4] == "-0.002 to 0.000"


def test_a_blends_shares_add_up_to_100():
    members = [{"name": name, "weight": 1 / 3} for name in ("boosting", "mlp", "logistic")]
    name = model_name(result_with(model={"parameters": {"members": members}}))
    assert sorted(re.findall(r"(\d+)%", name)) == ["33", "33", "34"]


@pytest.mark.parametrize(
    ("value", "guess", "claim"),
    [
        (0.78, AHEAD, "The model still holds"),
        (0.7, AHEAD, "The model may have slipped"),
        (0.62, AHEAD, "The model does worse here"),
        (0.7, LEVEL, "These rows do not confirm the model"),
        (None, None, "The score is unknown"),
    ],
)
def test_a_score_on_new_rows_is_held_against_the_claim(value, guess, claim):
    result = result_with()
    scored = {
        "metric": "roc_auc",
        "rows": 200,
        "value": value,
        "value_interval": value and [value - 0.1, value + 0.1],
        "claimed": result["held_out"],
        "baselines": {"majority": {"value": 0.5, "lead": guess}},
        "drift": [{"feature": "a", "psi": 3.0, "note": "It is 100 times as large."}],
    }
    said = score_verdict(scored, result)
    assert said.startswith(claim) and said.endswith("has changed since training, in 'a'.")


def test_an_error_is_shown_above_zero_and_by_its_name():
    error = {"value": -24310.2, "value_interval": [-26000, -22000]}
    result = result_with(metric="neg_root_mean_squared_error", **error)
    assert headline(result).endswith("features: RMSE 24,310 on held-out rows (shuffled folds).")
    assert score_rows(result)[0].interval == "22,000 to 26,000"


@pytest.mark.parametrize(("asked", "outcome"), [(0.7, "was reached"), (0.9, "was not reached")])
def test_detections_are_counted_per_round_and_held_against_what_was_asked(asked, outcome):
    result = result_with(
        model={"threshold": 0.125, "min_recall": asked},
        rows=100,
        positive="fraud",
        precision=24 / 39,
        sensitivity=0.8,
        per_class={"fraud": {"support": 30}, "ok": {"support": 270}},
        confusion=[[24, 6], [15, 255]],
    )
    _, counts, threshold = findings(result)
    assert "Of 10 rows of the class 'fraud' it finds 8 and misses 2, with 5 false alarms" in counts
    assert f"0.125, was set for {asked:.0%} recall, which {outcome}" in threshold


def test_the_filters_features_are_offered_only_when_it_is_ahead():
    assert (
        filter_offer(result_with(filter=BEHIND)) == "The filter scored better. Its features: a, c."
    )
    assert "though within noise" in filter_offer(result_with(filter=[-0.05, 0.01]))
    assert filter_offer(result_with(filter=LEVEL)) is None


@pytest.mark.parametrize("path", FORMAT_1, ids=lambda path: path.parent.name)
def test_a_result_of_format_1_is_still_summed_up_and_drawn(path, capsys):
    result = load_run(path.parent).result
    print_summary(result, "out", as_json=False, quiet=False)
    first, held_out = capsys.readouterr().out.splitlines()[0], result["held_out"]
    assert f"{held_out['accuracy'] if held_out else result['search']['score']:.1%} acc" in first
    lines = plots.size_curve(result).axes[0].lines
    assert list(lines[0].get_ydata()) == [point["score"] for point in result["curve"]]
    if held_out:
        expected = [each["accuracy"] for each in held_out["by_size"].values()]
        assert list(lines[1].get_ydata()) == expected
        assert plots.confusion(result).axes[0].images
