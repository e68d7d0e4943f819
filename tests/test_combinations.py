"""Every pair of features, in as few whole jobs as cover them. A new feature joins `CHOICES`.

Each job must finish, predict, score, explain and export, unless `REFUSALS` says why it cannot.
"""

import json
import random
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from lifelines.utils import concordance_index
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import accuracy_score, make_scorer, mean_absolute_error, r2_score

from swarm_ray import load_run, select
from swarm_ray.config.learners import LEARNERS
from swarm_ray.core import plan
from swarm_ray.errors import InputError
from swarm_ray.procedure import time_limit
from swarm_ray.tasks.follow_up import concordance, signed_times
from tests.command import swarm_ray
from tests.export.databases import in_sqlite, result_of
from tests.export.runtime import assert_agrees

pytestmark = pytest.mark.slow

CHOICES = {
    "task": ["binary", "multiclass", "regression", "counts", "quantile", "survival"],
    "model": [
        "auto",
        "boosting",
        "additive",
        "mlp",
        "knn",
        "logistic",
        "linear-svm",
        "svm",
        "nb",
        "ridge",
        "cox",
        "object",
    ],
    "scoring": ["default", "predictions", "scores", "probabilities", "uncompiled", "callable"],
    "split": ["shuffled", "groups", "runs", "time"],
    "weights": [False, True],
    "keep": [False, True],
    "test": [False, True],
    "sample": ["none", "searched", "read"],
    "time_limit": [None, "0.01s", "1h"],
    "resume": [False, True],
    "columns": ["plain", "raw"],
    "constraint": [False, True],
    "budget": [False, True],
}
NUMBERS = ("regression", "counts", "quantile")
TASK_OF = dict.fromkeys(NUMBERS, "regression") | {"survival": "survival"}
# Pairs of choices that cannot go together, and the words that say so.
REFUSALS = {
    **{
        (("task", task), ("model", model)): " is for "
        for task, model in product(CHOICES["task"], LEARNERS)
        if TASK_OF.get(task, "classification") not in LEARNERS[model].tasks
    },
    **{(("task", "quantile"), ("model", model)): "cannot take" for model in ("knn", "mlp")},
    **{
        (("model", model), ("constraint", True)): "cannot keep to"
        for model in ("knn", "svm", "nb", "mlp", "object")
    },
    (("task", "multiclass"), ("constraint", True)): "a direction needs two",
    **{
        (choice, ("scoring", kind)): "scores classes"
        for choice in (*(("task", task) for task in NUMBERS), ("model", "ridge"))
        for kind in ("scores", "probabilities")
    },
    **{
        (choice, ("scoring", kind)): "use concordance"
        for choice in (("task", "survival"), ("model", "cox"))
        for kind in ("predictions", "scores", "probabilities", "uncompiled")
    },
    **{
        (("model", model), ("scoring", "probabilities")): "needs probabilities"
        for model in ("svm", "linear-svm")
    },
    (("model", "object"), ("resume", True)): "of your own",
    (("scoring", "callable"), ("resume", True)): "of your own",
}
N_ROWS, N_TESTED = 480, 160
# With the kept feature, the budget buys all three that matter, and then nothing more.
COSTS, BUDGET = {"a": 3, "b": 2, "c": 2.5, "d": 2.5, "e": 1, "colour": 2}, 8


def pairs_of(job):
    return set(combinations(job.items(), 2))


def covering_jobs():
    """Greedily, until each pair is in a job that has no reason for a refusal but that pair."""
    rng, by_name = random.Random(0), [[(key, v) for v in CHOICES[key]] for key in CHOICES]
    uncovered = [pair for one, other in combinations(by_name, 2) for pair in product(one, other)]
    while uncovered:
        pair, wanted, drawn = uncovered[0], set(uncovered), []
        while len(drawn) < 40:
            job = {key: rng.choice(values) for key, values in CHOICES.items()} | dict(pair)
            refused = pairs_of(job) & REFUSALS.keys()
            if not refused or (
                pair in refused and {*map(REFUSALS.get, refused)} == {REFUSALS[pair]}
            ):
                drawn.append(job)
        job = max(drawn, key=lambda job: len(pairs_of(job) & wanted))
        covered = {pair} if pair in REFUSALS else pairs_of(job)
        uncovered = [each for each in uncovered if each not in covered]
        yield pytest.param(job, REFUSALS.get(pair), id="-".join(map(str, job.values())))


def table(task, n_rows):
    """Two numbers and a category that matter, a number with blanks, and noise."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 5)), columns=list("abcde"))
    frame["colour"] = rng.choice(["red", "green", "blue"], n_rows)
    signal = 2 * frame.a + frame.b + (frame.colour == "red") + rng.normal(size=n_rows) / 2
    cuts = {"binary": [2.6], "multiclass": [-1, 2]}.get(task)
    y = np.array(["low", "high", "top"])[np.digitize(signal, cuts)] if cuts else signal.round(3)
    years, died = rng.uniform(1, 2, n_rows).round(2), rng.random(n_rows) < 0.7
    if task == "counts":
        y = rng.poisson(30 * years * np.exp(signal / 5))
    return frame.assign(
        years=years,
        died=died,
        c=frame.c.mask(rng.random(n_rows) < 0.1),
        site=[f"site {row // 16}" for row in range(n_rows)],
        day=pd.date_range("2024-01-01", periods=n_rows),
        weight=rng.uniform(0.5, 2, n_rows).round(2),
        y=np.exp(-signal / 2).round(3) if task == "survival" else y,
    )


def with_raw_columns(frame):
    """The number that matters most is hidden in words, beside a large category and a text."""
    rng = np.random.default_rng(1)
    words = rng.choice(["late", "paid", "the", "order", "was", "sent", "twice"], (len(frame), 6))
    return frame.assign(
        a=[f"{value + 10:.1f}Nm@ {row % 3 + 1}500rpm" for row, value in enumerate(frame.a)],
        d=list(map(" ".join, words)),
        e=[f"shop{level}" for level in rng.integers(40, size=len(frame))],
    )


def scoring_of(job):
    is_continuous = job["task"] in NUMBERS
    if job["task"] == "survival" and job["scoring"] == "callable":
        sign = 1 if job["model"] == "object" else -1  # `TimeForest` predicts a time, not a risk
        return lambda model, X, y: concordance_index(y["time"], sign * model.predict(X), y["event"])
    own = make_scorer(mean_absolute_error, greater_is_better=False)
    return {
        "default": None,
        "predictions": "neg_mean_absolute_error" if is_continuous else "f1_macro",
        "scores": "roc_auc_ovr" if job["task"] == "multiclass" else "roc_auc",
        # Two rows that naive Bayes is sure of, and wrong about, can decide a log loss.
        "probabilities": "neg_brier_score" if job["model"] == "nb" else "neg_log_loss",
        "uncompiled": "explained_variance" if is_continuous else "adjusted_rand_score",
        "callable": own if is_continuous else lambda model, X, y: np.mean(model.predict(X) == y),
    }[job["scoring"]]


class TimeForest(RandomForestRegressor):
    """In the manner of scikit-survival's estimators that predict a time."""

    _predict_risk_score = False

    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y["time"], sample_weight)


def arguments_of(job, folder):
    task = TASK_OF.get(job["task"], "classification")
    forest = {"survival": TimeForest, "regression": RandomForestRegressor}.get(
        task, RandomForestClassifier
    )
    columns = {
        "group": "site" if job["split"] == "groups" else None,
        "time": "day" if job["split"] == "time" else None,
        "weight": "weight" if job["weights"] else None,
        "exposure": "years" if job["task"] == "counts" else None,
        "event": "died" if task == "survival" else None,
    }
    return columns | {
        "target": "y",
        "task": task,
        "quantile": 0.6 if job["task"] == "quantile" else None,
        "estimator": forest(8) if job["model"] == "object" else job["model"],
        "scoring": scoring_of(job),
        "split": "runs" if job["split"] == "runs" else "auto",
        "ignore": [
            name
            for name in ("site", "day", "weight", "years", "died")
            if name not in columns.values()
        ],
        "keep": ["e"] * job["keep"],
        "test": folder / "test.csv" if job["test"] else None,
        "max_rows": 320 if job["sample"] == "read" else None,
        "time_limit": job["time_limit"],
        "decreasing" if task == "survival" else "increasing": ["b"] * job["constraint"],
        "costs": COSTS if job["budget"] else None,
        "budget": BUDGET if job["budget"] else None,
        "max_features": 4,
        "evaluations": 12,
        "folds": 3,
        "outer": {"folds": 2, "repeats": 1},
        "n_jobs": 1,
    }


def finish(job, folder):
    """The run, as saved and opened again, unless it has an estimator that cannot be saved."""
    run = select(folder / "train.csv", **arguments_of(job, folder))
    if job["model"] == "object":
        with pytest.warns(UserWarning, match="not the model"):
            run.save(folder / "run")
    else:
        run.save(folder / "run")
    if job["resume"]:
        done = swarm_ray(
            "resume", folder / "run", "--evaluations", 30, "--time-limit", "1h", "--json"
        )
        if done.status:
            raise InputError(" ".join(done.err.split()))
        assert json.loads(done.out)["search"]["stop"] != "time-limit"
    return run if job["model"] == "object" else load_run(folder / "run")


def fresh_score(run, new, job):
    """With its key in a result."""
    predicted, weights = run.predict(new), new.weight if job["weights"] else np.ones(len(new))
    if job["task"] == "survival":
        y = signed_times(new.y.to_numpy(), new.died)
        return "concordance", concordance(y, predicted[None], np.array(weights))[0]
    if run.classes:
        return "accuracy", accuracy_score(new.y, predicted, sample_weight=weights)
    years = new.years if job["task"] == "counts" else 1
    return "r2", r2_score(new.y / years, predicted / years, sample_weight=weights * years)


@pytest.mark.parametrize(("job", "refusal"), list(covering_jobs()))
def test_a_job_finishes_predicts_and_exports_or_is_refused(job, refusal, tmp_path, monkeypatch):
    monkeypatch.setattr(time_limit, "QUICK_ROWS", 240)
    if job["sample"] == "searched":
        monkeypatch.setattr(plan, "MOST_SEARCHED_ROWS", 150)
        monkeypatch.setattr(plan, "FIRST_HALVING_ROWS", 120)
        monkeypatch.setattr(plan, "MOST_ENCODED_ROWS", 220)
        monkeypatch.setattr(plan, "MOST_TESTED_ROWS", 100)
    rows = table(job["task"], N_ROWS + N_TESTED)
    rows = with_raw_columns(rows) if job["columns"] == "raw" else rows
    rows[:N_ROWS].to_csv(tmp_path / "train.csv", index=False)
    (new := rows[N_ROWS:]).to_csv(tmp_path / "test.csv", index=False)
    if refusal:
        with pytest.raises(InputError, match=refusal):
            finish(job, tmp_path)
        return

    run = finish(job, tmp_path)
    held_out = run.result["held_out"]
    assert "a" in run.selected and len(run.selected) <= 4 and ("e" in run.selected) >= job["keep"]
    assert held_out["value_interval"][0] <= held_out["value"] <= held_out["value_interval"][1]
    assert np.isfinite(held_out["score"])
    key, fresh = fresh_score(run, new, job)
    assert fresh > 0.6
    assert held_out[key] == pytest.approx(fresh, abs=1e-9 if job["test"] else 0.2)
    scored = run.score(tmp_path / "test.csv", by="colour")
    assert scored[key] == pytest.approx(fresh) and json.dumps(scored, allow_nan=False)
    assert sum(group["rows"] for group in scored["by"]) == len(new)
    assert [each["note"] for each in scored["drift"]] == [None] * len(run.selected)
    if job["test"]:
        assert (scored["method"], scored["size"]) == (held_out["method"], held_out["size"])
        is_saved = job["scoring"] != "callable"
        assert scored["score"] == (pytest.approx(held_out["score"]) if is_saved else None)
        assert [scored["value"], scored["brier"], *scored["value_interval"]] == pytest.approx(
            [held_out["value"], held_out["brier"], *held_out["value_interval"]]
        )
    assert not job["budget"] or sum(map(COSTS.get, run.selected)) == run.result["cost"] <= BUDGET
    if job["constraint"]:
        lower, higher = (run.scores(new.assign(b=new.b + step))[:, 0] for step in (0, 0.5))
        assert (higher >= lower - 1e-9).all()  # the chance of "high", or of surviving
    effects = run.explain(new[:4]).filter(like="effect_")
    assert run.result["features"][0]["feature"] == "a" and effects.effect_a.abs().max() > 0
    if job["model"] == "object":
        with pytest.raises(InputError, match="cannot be exported"):
            run.export(tmp_path / "model.onnx")
    else:
        run.export(tmp_path / "model.onnx")
        assert_agrees(run, tmp_path / "model.onnx", new)
    if job["model"] not in ("object", "knn", "svm"):
        run.export(tmp_path / "model.sql")
        with in_sqlite(new[:20]) as database:
            found = result_of(database, (tmp_path / "model.sql").read_text("utf-8"))
        assert found.prediction.tolist() == pytest.approx(run.predict(new[:20]).tolist())
