"""Columns that become blocks: what they find, what they cannot leak, and how they travel."""

import json

import numpy as np
import onnx
import pandas as pd
import pytest
from sklearn.metrics import r2_score
from sklearn.model_selection import GroupKFold, TimeSeriesSplit

from swarm_ray import SwarmSelector, load_run, select
from swarm_ray.config import Settings
from swarm_ray.data import read_training
from swarm_ray.export import KEEPS_ROWS
from swarm_ray.features.blocks.column import Column
from swarm_ray.features.blocks.cross_fitting import CrossFitting
from swarm_ray.features.blocks.level_means import LevelMeans
from swarm_ray.features.blocks.word_scores import WordScores
from swarm_ray.resampling import Resampling
from swarm_ray.tasks import Regression, Target
from tests.command import swarm_ray
from tests.export.runtime import assert_agrees

QUICK = {"target": "y", "assess": "none", "n_jobs": 1, "evaluations": 20}
FILLER = ["the", "room", "was", "near", "a", "quiet", "street", "with", "two", "beds", "café"]
GENRES = ["Action", "Horror", "Drama", "Comedy", "Crime", "War", "Music", "Sport", "Family"]


def columns(n_rows, seed):
    """Each kind of raw column, with its effect on a target."""
    rng, effects = np.random.default_rng(seed), np.random.default_rng(99).normal(size=200)
    level, power = rng.integers(120, size=n_rows), rng.integers(900, 2500, n_rows)
    moment = pd.to_datetime(rng.integers(0, 700 * 24, n_rows), unit="h", origin="2022-01-01")
    is_grand = rng.random(n_rows) < 0.4
    review = [
        " ".join(rng.permutation([*rng.choice(FILLER, 7), "Grand" if is_so else "small"]))
        for is_so in is_grand
    ]
    genres = np.array(["|".join(rng.choice(GENRES, 4, replace=False)) for _ in range(n_rows)])
    return {
        "town": (np.char.add("t", level.astype(str)), effects[level]),
        "postcode": (98000 + level, effects[level]),
        "customer_id": (level + 1, effects[level]),
        "weekend": (moment.strftime("%Y%m%dT000000"), 2.0 * (moment.day_of_week >= 5)),
        "hour": (moment.astype(str), np.sin(moment.hour / 3)),
        "torque": ([f"{each:,}Nm@ {each % 7 + 2}500rpm" for each in power], power / 400),
        "review": (review, 2.0 * is_grand),
        "genres": (genres, 2.0 * (np.char.find(genres, "Horror") >= 0)),
    }


KINDS = list(columns(2, 0))


def table(kinds, seed, n_rows=1500):
    rng, made = np.random.default_rng(seed + 10), columns(n_rows, seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 3)).round(2), columns=list("abc"))
    y = sum(np.asarray(made[kind][1]) for kind in kinds) + rng.normal(0, 0.1, n_rows)
    return frame.assign(**{kind: made[kind][0] for kind in kinds}, y=y)


@pytest.mark.parametrize("model", ["auto", "ridge"])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_column_gives_up_its_signal(kind, model):
    run, new = select(table([kind], 0), model=model, max_features=1, **QUICK), table([kind], 1)
    assert run.selected == [kind]
    assert r2_score(new.y, run.predict(new)) > 0.85


@pytest.mark.parametrize("cv", [None, 3, GroupKFold(3), TimeSeriesSplit(3)])
def test_the_selector_finds_them_too(cv):
    X = table(["town", "weekend", "review"], 0)
    y, groups = X.pop("y"), np.arange(len(X)) // 5 if isinstance(cv, GroupKFold) else None
    selector = SwarmSelector(max_features=3, max_evaluations=20, cv=cv, n_jobs=1)
    selector.fit(X, y, groups=groups, sample_weight=np.arange(len(X)) % 9)
    assert selector.get_feature_names_out().tolist() == ["town", "weekend", "review"]
    assert selector.best_score_ > 0.7


@pytest.mark.parametrize("component", [LevelMeans, WordScores])
@pytest.mark.parametrize("kind", ["shuffled", "grouped", "time"])
def test_a_row_is_encoded_without_the_targets_that_it_may_not_see(component, kind):
    frame, rows = table(["genres"], 0, 600), np.arange(600)
    frame["genres"] = frame.genres.to_numpy()[rows % 40]
    units = rows // 30 if kind == "grouped" else rows
    resampling = Resampling(kind, "", 0 * rows, units, order=rows if kind == "time" else None)
    column = Column.of(read_training(frame, Settings(target="y")), "genres")
    target = CrossFitting(Target(Regression(), frame.y.to_numpy()), resampling, 0)
    unseen = {"shuffled": rows == 310, "grouped": units == units[310], "time": rows >= 310}[kind]
    target.explained = lambda codes: (0.9, 1)  # so that the smoothing stays as it is
    _, before = component.fit(column, target)
    target.deviations[unseen] += 0.01
    _, after = component.fit(column, target)
    has_moved = (before != after).any(axis=1)
    assert has_moved.any() and not has_moved[310]


@pytest.mark.parametrize("component", [LevelMeans, WordScores])
def test_a_trend_in_the_target_does_not_enter_the_means_of_earlier_rows(component):
    frame, rows = table(["genres"], 0), np.arange(1500)
    frame = frame.iloc[rows % 60].assign(y=lambda each: each.y + rows / 150)
    column = Column.of(read_training(frame, Settings(target="y")), "genres")
    resampling = Resampling("time", "", 0 * rows, rows, order=rows)
    _, values = component.fit(
        column, CrossFitting(Target(Regression(), frame.y.to_numpy()), resampling, 0)
    )
    assert np.abs(values[:, 0].reshape(5, -1).mean(axis=1)).max() < 0.05


def test_trees_find_what_a_level_does_only_together_with_a_number():
    rng = np.random.default_rng(0)
    frame, shop = table([], 0, 4000), rng.integers(20, size=4000)
    slopes = np.where(shop % 2, 1, -1)
    frame = frame.assign(shop=np.char.add("s", shop.astype(str)), y=frame.y + slopes * frame.a)
    run = select(frame[:3000], keep=["a", "shop"], **QUICK)
    assert r2_score(frame.y[3000:], run.predict(frame[3000:])) > 0.75


def test_means_that_no_training_row_could_be_given_are_not_saved():
    rng, site = np.random.default_rng(0), np.arange(1500) % 50
    frame = table([], 0).assign(site=site, beds=rng.permutation(50)[site])
    frame = frame.assign(y=frame.y + rng.normal(size=50)[site])
    run = select(frame, group="site", keep=["beds"], max_features=1, **QUICK)
    assert run.transform(frame).tolist() == frame[["beds"]].to_numpy().tolist()


@pytest.mark.slow
@pytest.mark.parametrize("split", [{}, {"group": "site"}, {"time": "day"}])
def test_noise_with_thousands_of_levels_gains_nothing(split):
    rng, rows = np.random.default_rng(0), np.arange(12_000)
    frame = pd.DataFrame({"a": rng.normal(size=len(rows)), "site": rows // 100, "day": rows})
    frame = frame[["a", *split.values()]].assign(y=frame.a + rng.normal(size=len(rows)))
    noisy = frame.assign(noise=np.char.add("k", rng.integers(5000, size=len(rows)).astype(str)))
    options = QUICK | split | {"assess": "holdout"}
    without = select(frame, **options).result["held_out"]["r2"]
    assert select(noisy, keep=["noise"], **options).result["held_out"]["r2"] == pytest.approx(
        without, abs=0.005
    )


def test_an_id_that_seldom_repeats_does_not_give_away_a_sorting_by_class():
    ids = np.sort(np.append(np.arange(360), np.arange(0, 360, 9)))
    frame = table([], 0, 400).assign(patient_id=ids, y=np.where(ids < 180, "ill", "well"))
    run = select(frame, keep=["patient_id"], split="shuffled", **QUICK | {"assess": "holdout"})
    assert run.result["held_out"]["roc_auc"] < 0.7


def test_relevance_finds_the_columns_that_matter_and_no_other():
    frame = table(["town", "weekend", "review"], 0)
    noise = {f"other {kind}": values for kind, (values, _) in columns(len(frame), 5).items()}
    run = select(frame.assign(**noise), relevant=True, false_discovery_rate=0.05, **QUICK)
    assert {each["feature"] for each in run.result["relevant"]} == {"town", "weekend", "review"}


def with_surprises(frame):
    """Unseen levels, other spellings, and missing values."""
    frame = frame.astype({"postcode": float, "customer_id": str})
    frame.loc[:4, ["town", "torque", "review", "genres", "weekend", "hour", "customer_id"]] = ""
    frame.loc[5:9, ["town", "torque", "review", "genres"]] = "N/A"
    frame.loc[10:14, ["town", "torque", "review", "genres"]] = "-12.5 never seen!"
    frame.loc[15:29, "review"] = frame.review.str.upper()
    frame.loc[15:29, "town"] = frame.town.str.upper()
    frame.loc[:2, "postcode"], frame.loc[3:6, "postcode"] = np.nan, 98_500
    return frame


@pytest.mark.parametrize("model", ["auto", "ridge", "knn"])
def test_a_saved_run_and_its_export_agree_from_raw_columns(model, tmp_path):
    train, new = table(KINDS, 0), with_surprises(table(KINDS, 1, 200))
    run = select(train, model=model, keep=KINDS, **QUICK)
    run.save(tmp_path / "run")
    opened = load_run(tmp_path / "run")
    np.testing.assert_array_equal(opened.predict(new), run.predict(new))
    np.testing.assert_allclose(opened.predict(new[20:21]), run.predict(new)[20:21])
    opened.export(tmp_path / "model.onnx")
    assert opened.notes == [KEEPS_ROWS] * (model == "knn")
    days = {
        name: (pd.to_datetime(new[name]) - pd.Timestamp(0)) / pd.Timedelta(days=1)
        for name in ("weekend", "hour")
    }
    new = new.assign(hour=pd.to_datetime(days["hour"].astype("f4").astype(float), unit="D"))
    assert_agrees(opened, tmp_path / "model.onnx", new, new.assign(**days))
    assert_agrees(opened, tmp_path / "model.onnx", new[:2], new.assign(**days)[:2])


def test_beside_terms_the_other_columns_keep_their_blocks_and_trees(tmp_path):
    train, new = (table(["town", "weekend", "review"], seed) for seed in (0, 1))
    run = select(train, text=["review"], max_features=4, **QUICK)
    assert {"town", "weekend"} < set(run.selected)
    assert r2_score(new.y, run.predict(new)) > 0.9
    run.export(tmp_path / "model.onnx")
    header, rows = run.feature_table(new)
    inputs = dict(zip(header, zip(*rows, strict=True), strict=True))
    inputs["weekend"] = (pd.to_datetime(new.weekend) - pd.Timestamp(0)) / pd.Timedelta(days=1)
    assert_agrees(run, tmp_path / "model.onnx", new, inputs)


def test_a_run_folder_shows_the_telling_words_and_keeps_nothing_that_one_row_has(tmp_path):
    train = table(["town", "review"], 0)
    train.loc[0, ["town", "review"]] = "hermitage", "the recluse was a grand one"
    run = select(train, keep=["town", "review"], **QUICK)
    run.save(tmp_path / "run")
    (review,) = (each for each in run.result["features"] if each["feature"] == "review")
    assert review["telling_words"].items() >= {("grand", "higher"), ("small", "lower")}
    assert "<bdi>grand</bdi>" in (tmp_path / "run/report.html").read_text()
    saved = b"".join(path.read_bytes() for path in (tmp_path / "run").iterdir() if path.is_file())
    assert b"t17" in saved and b"hermitage" not in saved and b"recluse" not in saved


def test_a_run_folder_quotes_no_value_of_a_text_that_never_repeats(tmp_path):
    frame = table([], 0, 200)
    frame["comment"] = [f"told secret{row} to nurse{row} again" for row in frame.index]
    run = select(frame, keep=["comment"], **QUICK)
    run.save(tmp_path / "run")
    files = (path for path in (tmp_path / "run").iterdir() if path.is_file())
    assert not any(b"told secret" in path.read_bytes() for path in files)
    run.export(tmp_path / "model.onnx")
    assert_agrees(run, tmp_path / "model.onnx", frame)


@pytest.mark.parametrize(("kind", "cycle"), [("weekend", "weekday"), ("hour", "time of day")])
def test_the_report_plots_the_part_of_a_date_that_matters(kind, cycle):
    page = select(table([kind], 0), max_features=1, **QUICK)._repr_html_()
    assert f"{kind}, by {cycle}" in page


def test_an_export_finds_the_words_of_any_script(tmp_path):
    rng, frame = np.random.default_rng(0), table([], 0, 400)
    words = np.array(["İzmir", "Maße", "Masse", "ΟΔΟΣ", "Москва", "很好", "ดีมาก", "हिंदी", "x_1"])
    chosen = rng.integers(len(words), size=(len(frame), 4))
    frame = frame.assign(review=list(map(" ".join, words[chosen])), y=frame.y + chosen.sum(axis=1))
    run = select(frame, model="ridge", keep=["review"], **QUICK)
    run.export(tmp_path / "model.onnx")
    assert_agrees(run, tmp_path / "model.onnx", frame)


def test_an_export_names_the_codes_that_float32_merges(tmp_path):
    frame = table(["postcode"], 0)
    frame["postcode"] += 10**8 * (frame.postcode // 40 % 3 + 1)
    run = select(frame, keep=["postcode"], **QUICK)
    run.export(tmp_path / "model.onnx")
    (note,) = run.notes
    assert "'postcode'" in note and "--categorical" in note


def test_an_export_says_that_a_duration_is_in_seconds(tmp_path):
    frame = table([], 0, 200)
    frame["wait"] = [f"{row % 30}h {row % 7}m" for row in frame.index]
    select(frame, model="ridge", keep=["wait"], **QUICK).export(tmp_path / "model.onnx")
    metadata = {each.key: each.value for each in onnx.load(tmp_path / "model.onnx").metadata_props}
    assert "in seconds" in json.loads(metadata["inputs"])["wait"]


def test_a_smaller_size_and_transform_use_the_blocks(tmp_path):
    train, new = (table(["customer_id", "weekend"], seed) for seed in (0, 1))
    select(train, max_features=2, **QUICK).save(tmp_path / "run")
    assert r2_score(new.y, load_run(tmp_path / "run", size=1).predict(new)) > 0.3
    header, rows = load_run(tmp_path / "run").feature_table(new)
    assert header == ["customer_id", "weekend", "y"]
    assert next(rows)[:2] == (str(new.customer_id[0]), new.weekend[0])


def test_inspect_says_what_each_column_becomes(tmp_path):
    table(KINDS, 0).to_csv(tmp_path / "data.csv", index=False)
    printed = json.loads(swarm_ray("inspect", tmp_path / "data.csv", "--json").out)
    becomes = {each["name"]: each["becomes"] for each in printed["columns"]}
    assert becomes["a"] == "" and "(120)" in becomes["town"]
    assert "weekday" in becomes["weekend"]
    assert "the number in it" in becomes["torque"] and "words" in becomes["review"]


def test_a_named_model_learns_from_a_missing_value_that_goes_with_the_target():
    frame = table([], 0)
    frame = frame.assign(a=frame.a.mask(frame.b > 1), y=frame.y + (frame.b > 1)).drop(columns="b")
    assert r2_score(frame.y, select(frame, model="ridge", **QUICK).predict(frame)) > 0.9


@pytest.mark.parametrize(
    "scoring", ["neg_root_mean_squared_log_error", "neg_mean_poisson_deviance"]
)
def test_a_skewed_amount_is_predicted_above_zero(scoring):
    train, new = (table([], seed) for seed in (0, 1))
    train, new = (each.assign(y=np.exp(each.a + each.b + each.y)) for each in (train, new))
    run = select(train, scoring=scoring, **QUICK | {"assess": "holdout"})
    assert np.isfinite(run.result["held_out"]["score"]) and run.predict(new).min() > 0
    assert r2_score(np.log(new.y), np.log(run.predict(new))) > 0.8


@pytest.mark.parametrize("drifts", [False, True])
def test_a_file_sorted_by_a_large_category_is_split_in_runs_only_if_it_drifts(drifts):
    frame = table(["town"], 0).sort_values("town", ignore_index=True)
    frame["size"] = frame.groupby("town").a.transform("first")
    if drifts:
        walks = np.random.default_rng(0).normal(size=(len(frame), 4)).cumsum(axis=0)
        frame[["a", "b", "c", "y"]] += walks
    run = select(frame, **QUICK)
    assert run.result["split"]["kind"] == ("runs" if drifts else "shuffled")
    assert drifts or "town" in run.selected


def test_runs_of_a_file_sorted_by_class_are_encoded_from_both_classes_alike():
    rows = np.arange(1000)
    resampling = Resampling("runs", "", rows // 500, rows // 50, order=rows, gap=30)
    for train, _ in resampling.cross_fitting(5, 0):
        assert np.mean(train < 500) == pytest.approx(0.5, abs=0.01)
