"""Seeded runs of every task, model and split, to show that a change to the code changes no result.

    python -m benchmarks.recorded            # compare with recorded.json; fails if any differ
    python -m benchmarks.recorded --write    # after a change that is meant to alter results

Results are exact only on one kind of processor. On another, write them before you change the code.
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import fbeta_score, make_scorer

from swarm_ray import select

RECORD = Path(__file__).with_suffix(".json")
BESIDE = {"group": "site", "time": "day", "weight": "weight"}

# Each is a kind of data and its settings.
RUNS = {
    "auto, two classes": ("binary", {}),
    "auto, three classes, groups": ("multiclass", {"group": "site", "max_features": 4}),
    "auto, numbers, time": ("regression", {"time": "day", "max_features": 4}),
    "auto, numbers, weights": ("regression", {"weight": "weight", "keep": ["x9"]}),
    "auto, threshold, runs": ("binary", {"min_recall": 0.9, "split": "runs"}),
    "auto, F1": ("multiclass", {"scoring": "f1_macro", "assess": "holdout"}),
    "auto, a scorer": ("binary", {"scoring": make_scorer(fbeta_score, beta=2), "evaluations": 8}),
    "auto, evidence": ("binary", {"relevant": True, "permutations": 2, "assess": "holdout"}),
    "auto, wide": ("wide", {"max_features": 5, "assess": "holdout"}),
    "auto, long and rare": ("long", {"max_features": 4}),
    "auto, text": ("text", {"max_features": 10}),
    "auto, text and numbers": ("scored text", {"max_features": 10}),
    "boosting, classes": ("multiclass", {"estimator": "boosting", "weight": "weight"}),
    "boosting, numbers": ("regression", {"estimator": "boosting", "group": "site"}),
    "knn, pso-la": ("multiclass", {"estimator": "knn", "algorithm": "pso-la", "evaluations": 200}),
    "knn, numbers": ("regression", {"estimator": "knn", "scoring": "neg_mean_absolute_error"}),
    "knn, text, iagm": ("text", {"estimator": "knn", "algorithm": "iagm", "evaluations": 200}),
    "svm": ("binary", {"estimator": "svm", "scoring": "roc_auc"}),
    "linear-svm, text": ("text", {"estimator": "linear-svm"}),
    "logistic, time": ("binary", {"estimator": "logistic", "time": "day"}),
    "nb": ("multiclass", {"estimator": "nb", "scoring": "neg_log_loss"}),
    "ridge, runs": ("regression", {"estimator": "ridge", "split": "runs"}),
    "an estimator": ("binary", {"estimator": RandomForestClassifier(10), "assess": "holdout"}),
}


def table(kind):
    n_rows, n_columns = {"wide": (60, 400), "long": (40_000, 10)}.get(kind, (450, 10))
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")
    rows["colour"] = rng.choice(["red", "green", "blue"], n_rows)
    signal = 2 * rows.x0 + rows.x1 * rows.x2 + (rows.colour == "red") + rng.normal(size=n_rows)
    cuts = {"multiclass": [-1, 2], "long": [7.5]}.get(kind, [1.5])
    return rows.assign(
        x1=rows.x1.mask(rng.random(n_rows) < 0.1),
        site=np.arange(n_rows) // 15,
        day=np.arange(n_rows),
        weight=rng.uniform(0.5, 2, n_rows),
        y=signal if kind == "regression" else np.digitize(signal, cuts),
    )


def corpus(kind):
    rng = np.random.default_rng(0)
    words = np.array([f"{a}{b}{c}o" for a in "bdfgk" for b in "aeiou" for c in "mnprt"])
    topics = rng.integers(3, size=300)
    texts = [[*rng.choice(words[8 * topic :][:12], 3), *rng.choice(words, 9)] for topic in topics]
    rows = pd.DataFrame({"text": list(map(" ".join, texts)), "y": topics})
    return rows if kind == "text" else rows.assign(y=topics + rng.normal(size=300) / 2)


def outcome(kind, settings):
    rows = corpus(kind) if "text" in kind else table(kind)
    unused = [column for key, column in BESIDE.items() if key not in settings]
    rows = rows.drop(columns=unused, errors="ignore")
    outer = {"folds": 2, "repeats": 1}
    run = select(rows, target="y", outer=outer, n_jobs=1, verbose=False, **settings)
    held_out = run.result["held_out"]
    figures = {
        "held out": [held_out["value"], held_out["score"], *held_out["value_interval"]],
        "baselines": [each["value"] for each in held_out["baselines"].values()],
        "sizes": [each["value"] for each in held_out["by_size"].values()],
        "by chance": held_out.get("permutations", {}).get("scores", []),
        "q-values": [each["q_value"] for each in run.result.get("relevant", [])],
        "first rows": run.scores(rows[:3]).ravel(),
    }
    shown = {
        name: " ".join(f"{x:.8g}" for x in each) for name, each in figures.items() if len(each)
    }
    return {"selected": " ".join(run.selected), **shown}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--write", action="store_true")
    found = {name: outcome(*job) for name, job in RUNS.items()}
    if parser.parse_args().write:
        RECORD.write_text(json.dumps(found, indent=2) + "\n")
    recorded = json.loads(RECORD.read_text())
    changed = [name for name in found if found[name] != recorded.get(name)]
    for name in changed:
        print(f"{name}\n  recorded: {recorded.get(name)}\n  now:      {found[name]}")
    print(f"{len(found) - len(changed)} of {len(found)} runs reproduce.")
    sys.exit(bool(changed))


if __name__ == "__main__":
    main()
