"""`Run.score` and `swarm-ray score`, against scikit-learn, lifelines and plain numpy."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.utils import concordance_index
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, PoissonRegressor

from swarm_ray import load_run, select
from swarm_ray.core import plan
from swarm_ray.errors import InputError
from swarm_ray.report.score import render_score, score_verdict
from tests.command import swarm_ray
from tests.store.test_format_1 import FIXTURES, RUNS, data_of

QUICK = {"evaluations": 8, "folds": 3, "outer": {"folds": 2, "repeats": 1}, "n_jobs": 1}
FEATURES = ["age", "amount", "colour", "day", "serial"]


def table(n_rows, seed, start=0):
    """With a target for each task. The day and the serial number move on from `start`."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(50, 10, n_rows).round(4)),
            "amount": rng.lognormal(4, 1, n_rows).round(4),
            "colour": rng.choice(["red", "green", "blue"], n_rows),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(start + np.arange(n_rows), "D"),
            "serial": (start + np.arange(n_rows)) // 2 + rng.random(n_rows).round(3),
            "site": rng.choice(["site 2", "site 10", "site 1"], n_rows),
            "weight": rng.uniform(0.5, 2, n_rows).round(2),
            "died": rng.random(n_rows) < 0.7,
        }
    )
    signal = (frame.age.fillna(50) - 50) / 10 + np.log(frame.amount) - 4 + (frame.colour == "red")
    return frame.assign(
        sick=np.where(rng.random(n_rows) < expit(signal - 2), "yes", "no"),
        grade=np.array(["a", "b", "c"])[np.digitize(signal + rng.normal(size=n_rows), [-1, 1])],
        level=signal + rng.normal(size=n_rows),
        claims=rng.poisson(frame.weight * np.exp(signal / 3)),
        time=rng.exponential(np.exp(-signal / 2)),
    )


TRAINING, NEW = table(600, 0), table(900, 1, start=600)


def fitted(target, estimator, *beside, **settings):
    columns = TRAINING[[*FEATURES, *beside, target]]
    settings = {"keep": FEATURES, "split": "shuffled", **QUICK, **settings}
    return select(columns, target=target, estimator=estimator, **settings)


@pytest.fixture(scope="module")
def run():
    return fitted("sick", "logistic", "weight", weight="weight")


@pytest.fixture(scope="module")
def folder(run, tmp_path_factory):
    run.save(folder := tmp_path_factory.mktemp("score") / "run")
    return folder


def drift_of(run, rows):
    return {each["feature"]: each for each in run.score(rows)["drift"]}


def test_two_classes_with_weights(run):
    scored, chances, is_sick = run.score(NEW, by="site"), run.scores(NEW)[:, 1], NEW.sick == "yes"
    weighted = {"sample_weight": NEW.weight}
    assert scored["value"] == pytest.approx(metrics.roc_auc_score(is_sick, chances, **weighted))
    assert scored["brier"] == pytest.approx(metrics.brier_score_loss(is_sick, chances, **weighted))
    assert scored["confusion"] == metrics.confusion_matrix(NEW.sick, run.predict(NEW)).tolist()
    assert scored["claimed"]["value"] == run.result["held_out"]["value"]
    line = LogisticRegression(C=1e9, tol=1e-9).fit(logit(chances)[:, None], is_sick, **weighted)
    calibration = scored["calibration"]
    assert calibration["slope"] == pytest.approx(line.coef_.item(), abs=1e-3)
    shifted = expit(logit(chances) + calibration["intercept"])
    assert np.average(shifted - is_sick, weights=NEW.weight) == pytest.approx(0, abs=1e-5)
    top = np.argsort(chances)[-90:]
    observed = np.average(is_sick[top], weights=NEW.weight[top])
    assert calibration["bins"][-1]["observed"] == pytest.approx(observed)

    assert [each["group"] for each in scored["by"]] == ["site 1", "site 2", "site 10"]
    for group in scored["by"]:
        own = NEW.site == group["group"]
        area = metrics.roc_auc_score(is_sick[own], chances[own], sample_weight=NEW.weight[own])
        assert (group["rows"], group["value"]) == (own.sum(), pytest.approx(area))
        assert group["value_interval"][0] < area < group["value_interval"][1]


def test_many_classes_and_margins():
    run = fitted("grade", "logistic")
    brier = np.square(run.scores(NEW) - pd.get_dummies(NEW.grade).to_numpy()).sum(axis=1).mean()
    assert run.score((NEW[FEATURES], NEW.grade))["brier"] == pytest.approx(brier)
    with_new_class = run.score(NEW.assign(grade=NEW.grade.mask(NEW.index < 9, "d")))
    assert with_new_class["per_class"]["d"]["support"] == 9
    scored = fitted("grade", "linear-svm").score(NEW)
    assert scored["brier"] is scored["calibration"] is scored["claimed"]["brier"] is None


def test_numbers_counts_and_quantiles():
    run = fitted("level", "ridge")
    scored, predicted = run.score(NEW), run.predict(NEW)
    assert scored["r2"] == pytest.approx(metrics.r2_score(NEW.level, predicted))
    assert scored["calibration"]["slope"] == pytest.approx(np.polyfit(predicted, NEW.level, 1)[0])
    assert scored["calibration"]["intercept"] == pytest.approx(np.mean(NEW.level - predicted))

    run = fitted("claims", "ridge", "weight", exposure="weight", loss="poisson")
    scored, counts = run.score(NEW), run.predict(NEW)
    rates, predicted = NEW.claims / NEW.weight, np.array(counts / NEW.weight)
    deviance = metrics.mean_poisson_deviance(rates, predicted, sample_weight=NEW.weight)
    line = PoissonRegressor(alpha=0, tol=1e-9).fit(np.log(predicted)[:, None], rates, NEW.weight)
    found = scored["deviance"], scored["calibration"]["slope"], scored["calibration"]["intercept"]
    level = np.log(NEW.claims.sum() / counts.sum())
    assert found == pytest.approx((deviance, line.coef_.item(), level), abs=1e-3)

    run = fitted("level", "ridge", quantile=0.8)
    errors = NEW.level - run.predict(NEW)
    intercept = run.score(NEW)["calibration"]["intercept"]
    assert np.mean(errors <= intercept) == pytest.approx(0.8, abs=0.002)


def test_survival():
    run = fitted("time", "cox", "died", event="died")
    scored, risks, chances = run.score(NEW), run.predict(NEW), run.scores(NEW)[:, 0]
    assert scored["concordance"] == pytest.approx(concordance_index(NEW.time, -risks, NEW.died))
    cox = CoxPHFitter().fit(NEW[["time", "died"]].assign(risk=risks), "time", "died")
    assert scored["calibration"]["slope"] == pytest.approx(cox.params_.item(), abs=2e-3)
    horizon, followed = scored["horizon"], KaplanMeierFitter().fit(NEW.time, ~NEW.died)
    shares = followed.survival_function_at_times(NEW.time.clip(upper=horizon)).to_numpy()
    has_lasted = (NEW.time > horizon).to_numpy()
    errors = ((has_lasted - chances) ** 2)[has_lasted | NEW.died] / shares[has_lasted | NEW.died]
    assert scored["brier"] == pytest.approx(errors.sum() / len(NEW))
    early = run.score(NEW.assign(time=NEW.time.clip(upper=horizon / 2)))
    assert early["brier"] is early["calibration"] is None


def test_copies_in_a_group_add_no_certainty_and_few_groups_are_scored_by_the_run():
    run = fitted("level", "ridge", "site", group="site", split="auto")
    by = run.result["held_out"]["by"]
    assert {each["group"]: each["rows"] for each in by} == dict(TRAINING.site.value_counts())
    assert all(each["value_interval"][0] < each["r2"] < each["value_interval"][1] for each in by)
    people = NEW[:150].assign(site=[f"person {row}" for row in range(150)])
    copies = pd.concat([people] * 10)
    once, grouped, apart = (
        np.ptp(run.score(rows)["value_interval"])
        for rows in (people, copies, copies.drop(columns="site"))
    )
    assert 0.8 * once < grouped < once and apart < grouped / 2
    assert "independent" in run.notes[0]


def test_drift_figures(run):
    colours = NEW.colour.mask(NEW.index < 90, "pink").mask(NEW.index >= 855, "")
    drift = drift_of(run, new := NEW.assign(amount=NEW.amount * 2, colour=colours))
    edges = [-np.inf, *TRAINING.amount.quantile(np.arange(1, 10) / 10), np.inf]
    shares = np.histogram(new.amount, edges)[0] / len(new)
    assert drift["amount"]["psi"] == pytest.approx((shares - 0.1) @ np.log(10 * shares), rel=0.05)
    beyond = np.mean(new.amount > TRAINING.amount.max())
    assert drift["amount"]["out_of_range"] == pytest.approx(beyond, abs=0.002)
    assert (drift["colour"]["unseen"], drift["colour"]["missing"]) == (0.1, 0.05)
    missing = drift["age"]["missing"], drift["age"]["missing_before"]
    assert missing == pytest.approx((NEW.age.isna().mean(), TRAINING.age.isna().mean()))
    assert all(each["psi"] < 1e-9 for each in drift_of(run, TRAINING).values())
    assert [name for name, each in drift.items() if each["moves_on"]] == ["day", "serial"]
    assert not any(each["note"] for each in drift.values())


@pytest.mark.parametrize("n_rows", [12, 900])
def test_predict_notes_a_changed_unit_and_a_blank_column(run, n_rows):
    rows = NEW[:n_rows]
    for name, column, words in [
        ("amount", rows.amount * 100, "unit"),
        ("amount", rows.amount / 1000, "unit"),
        ("age", rows.age * 12, "unit"),
        ("amount", rows.amount.where(rows.index % 20 == 0), "missing"),
        ("colour", rows.colour.where(rows.index % 20 == 0, ""), "missing"),
    ]:
        run.predict(rows.assign(**{name: column}))
        (note,) = (each for each in run.notes if each.startswith("Drift"))
        assert name in note and words in note


def test_sound_files_of_any_size_raise_no_alarm(run):
    later, rng, alarms = table(3000, 2, start=600), np.random.default_rng(0), 0
    for size in [1, 2, 3, 5, 10, 30, 300] * 40:
        start = rng.integers(len(later) - size)
        run.predict(later[start : start + size])
        alarms += any(note.startswith("Drift") for note in run.notes)
    assert alarms <= 2


def test_the_saved_profiles_hold_no_value_of_a_single_row(tmp_path):
    rows = TRAINING[[*FEATURES, "level"]].assign(colour=["unique", *TRAINING.colour[1:]])
    select(rows, estimator="ridge", target="level", keep=FEATURES, **QUICK).save(tmp_path / "run")
    profiles = json.loads((tmp_path / "run" / "model.json").read_text())["profiles"]
    assert sorted(profiles["colour"]["levels"]) == ["blue", "green", "red"]
    for name in ("age", "amount", "serial"):
        stored = [each for key in ("edges", "range", "fences") for each in profiles[name][key]]
        assert not rows[name].isin(stored).any()


def test_batches_give_what_the_whole_file_does(folder, tmp_path, in_batches, monkeypatch):
    unlabelled = NEW.assign(sick=NEW.sick.mask(NEW.index < 200))
    unlabelled.to_csv(path := tmp_path / "new.csv", index=False)
    whole = load_run(folder).score(path, by="site")
    assert whole["rows"] == 700 and "200 rows without a label" in whole["notes"][0]
    in_batches(piece_bytes=5000)
    assert load_run(folder).score(path, by="site") == whole
    monkeypatch.setattr(plan, "MOST_SCORED_ROWS", 400)
    sampled = load_run(folder).score(path)
    assert 250 < sampled["rows"] <= 400 and sampled["drift"] == whole["drift"]
    assert sampled["value"] == pytest.approx(whole["value"], abs=0.06)


def test_rows_of_one_class_are_judged_by_accuracy(run):
    scored = run.score(NEW[NEW.sick == "no"])
    assert (scored["metric"], scored["value"]) == ("accuracy", scored["accuracy"])
    assert scored["claimed"]["value"] == run.result["held_out"]["accuracy"]
    assert json.dumps(scored, allow_nan=False)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("target", "settings"),
    [
        ("sick", {"estimator": "logistic"}),
        ("grade", {"estimator": "logistic"}),
        ("level", {"estimator": "ridge"}),
        ("claims", {"estimator": "ridge", "loss": "poisson"}),
        ("time", {"estimator": "cox", "event": "died"}),
    ],
)
def test_tiny_files_and_a_cheaper_subset(target, settings, tmp_path):
    columns = ["age", "amount", "colour", target, *["died"] * ("event" in settings)]
    costs = {"age": 1.5, "amount": 2, "colour": 1}
    run = select(TRAINING[columns], target=target, costs=costs, budget=5, **settings, **QUICK)
    run.save(tmp_path / "run")
    cheaper = load_run(tmp_path / "run", budget=2)
    for n_rows in (1, 2, 5):
        scored = cheaper.score(NEW[:n_rows], by="site")
        assert scored["rows"] == n_rows and json.dumps(scored, allow_nan=False)
    scored = cheaper.score(NEW.assign(died=False))
    assert scored["rows"] == len(NEW)
    assert scored["claimed"] in run.result["held_out"]["by_cost"].values()


def test_an_old_folder_without_its_rows_still_gives_what_is_missing(tmp_path):
    (shutil.copytree(FIXTURES / "table-logistic", tmp_path / "run") / "sizes.npz").unlink()
    drift = drift_of(load_run(tmp_path / "run"), FIXTURES / "table.csv")
    assert (drift["b"]["psi"], drift["b"]["missing"]) == (None, 0) and not drift["ward"]["unseen"]


def test_the_command(folder, tmp_path):
    NEW.to_csv(path := tmp_path / "new.csv", index=False)
    done = swarm_ray("score", folder, path, "--by", "site", "--out", tmp_path / "new.html")
    assert done.status == 0 and all(each in done.out for each in ("ROC AUC", "site 10", "PSI"))
    assert "site 10" in (tmp_path / "new.html").read_text("utf-8")
    assert json.loads(swarm_ray("score", folder, path, "--json").out) == load_run(folder).score(
        path
    )

    for unlabelled in (NEW.assign(sick=""), NEW.drop(columns="sick")):
        unlabelled.to_csv(path, index=False)
        done = swarm_ray("score", folder, path, "--json", "--out", tmp_path / "drift.html")
        scored, (line,) = json.loads(done.out), done.err.splitlines()
        assert (done.status, scored["value"], len(scored["drift"])) == (0, None, 5)
        assert "'sick'" in line
    named = NEW.rename(index="case {}".format).rename_axis("id")
    named.drop(columns="sick").to_csv(path)
    named.sick[::-1].to_csv(labels := tmp_path / "labels.csv")
    done = swarm_ray("score", folder, path, "--labels", labels, "--json")
    assert done.status == 0, done.err
    assert json.loads(done.out)["value"] == load_run(folder).score(NEW)["value"]

    NEW.drop(columns="age").to_csv(short := tmp_path / "short.csv", index=False)
    for arguments, name in [([short], "'age'"), ([path, "--by", "ward"], "'ward'")]:
        done = swarm_ray("score", folder, *arguments)
        (line,) = done.err.splitlines()
        assert (done.status, done.out) == (2, "") and name in line
    with pytest.raises(InputError, match=r"\(X, y\)"):
        load_run(folder).score(NEW, NEW.sick)


@pytest.mark.parametrize("old", RUNS, ids=lambda folder: folder.name)
def test_a_folder_of_an_earlier_release_uses_its_saved_rows(old):
    run = load_run(old)
    scored = run.score(data_of(old))
    assert scored["value"] is not None and json.dumps(scored, allow_nan=False)
    assert [each["feature"] for each in scored["drift"]] == run.selected
    assert all((each["psi"] or 0) < 0.1 and not each["note"] for each in scored["drift"])
    assert not any(each["unseen"] for each in scored["drift"])
    assert any(each["psi"] is not None for each in scored["drift"])


def test_a_smaller_size_has_its_own_claim_and_an_old_folder_notes_a_unit():
    run, rows = load_run(FIXTURES / "table-logistic", size=2), pd.read_csv(FIXTURES / "table.csv")
    scored = run.score(rows.assign(b=rows.b * 100))
    assert scored["claimed"] == run.result["held_out"]["by_size"]["2"]
    assert "unit" in scored["drift"][0]["note"]


def test_a_term_may_have_the_name_of_its_column(tmp_path):
    texts = ["please text me back today", "see you at home tonight"] * 40
    rows = pd.DataFrame({"text": texts, "label": ["spam", "ham"] * 40})
    rows.text += [f" number {row % 10}" for row in range(80)]
    settings = {"text": ["text"], "keep": ["text"], "estimator": "logistic", "assess": "none"}
    select(rows, target="label", **settings, **QUICK).save(tmp_path)
    drift = drift_of(load_run(tmp_path), rows.assign(text=rows.text.mask(rows.index < 20, "")))
    psi = np.log(0.375 / 0.5) * -0.125 + np.log(0.625 / 0.5) * 0.125
    assert (drift["text"]["psi"], drift["text"]["missing"]) == pytest.approx((psi, 0.25))
    assert "me back" not in (tmp_path / "model.json").read_text()


def test_empty_rows_are_no_drift(run, tmp_path, in_batches):
    NEW.to_csv(path := tmp_path / "new.csv", index=False)
    whole, (header, *lines) = run.score(path), path.read_text().splitlines()
    empty = "," * header.count(",") + "\n"
    path.write_text(f"{header}\n" + f"\n{empty}".join(lines) + "\n" + empty * 1000)
    assert run.score(path) == whole
    in_batches(piece_bytes=5000)
    assert run.score(path) == whole
    with pytest.raises(InputError, match="only empty rows"):
        run.score(NEW.reindex([-1, -2]))


def test_a_month_of_rows_in_runs_has_the_interval_of_its_own_file():
    run, months = fitted("level", "ridge", split="runs"), NEW.assign(month=NEW.index // 75)
    alone = run.score(months[months.month == 1])["value_interval"]
    assert run.score(months, by="month")["by"][1]["value_interval"] == pytest.approx(alone)


def test_rows_of_one_class_are_no_verdict_on_the_model(run):
    said = score_verdict(run.score(NEW[NEW.sick == "yes"]), run.result)
    assert said.startswith("These rows cannot judge the model")


@pytest.mark.parametrize("scoring", ["f1", "neg_log_loss", "recall"])
def test_the_rows_and_not_the_metric_tell_whether_there_is_one_outcome(scoring):
    run = fitted("sick", "logistic", scoring=scoring)
    sick, well = NEW[NEW.sick == "yes"], NEW[NEW.sick == "no"]
    for rows, is_one in (sick, True), (well, True), (pd.concat([sick, well[:20]]), False):
        assert ("cannot judge" in score_verdict(run.score(rows), run.result)) == is_one


def test_counts_that_are_all_zero_are_not_compared_with_a_guess():
    run = fitted("claims", "ridge", "weight", exposure="weight")
    page = render_score(run.score(NEW[NEW.claims == 0]), run.result)
    assert "cannot judge" in page and "than that of always guessing" not in page
