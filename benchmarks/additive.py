"""`--model additive` with 8 features, against InterpretML's additive booster on its own top 8.

    python -m benchmarks.additive [--sets A,B] [--splits N] [--cache FILE]

It needs the package `interpret-core`. Each table is split 70/30 several times, and both methods run
on one thread. With `--cache`, the rival's figures are kept in that file, and are measured once.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from benchmarks.datasets import DATA
from benchmarks.markdown import heading, row
from swarm_ray import select

SIZE = 8
TABLES = "churn,ozone,spambase,qsar_biodegradation,ionosphere,sonar,spectfheart,seismic"


def split(name, seed):
    table = pd.read_csv(next(DATA.glob(f"*/{name}.csv*")), na_values=[" ", "?"])
    table = table.drop(columns="customerID", errors="ignore")
    labels = table.pop(table.columns[-1])
    y = (labels == labels.value_counts().idxmin()).to_numpy(int)
    return train_test_split(table, y, test_size=0.3, stratify=y, random_state=seed)


def ours(train, test, y, truth):
    start = time.process_time()
    run = select(train, y, model="additive", max_features=SIZE, assess="none", n_jobs=1)
    seconds = time.process_time() - start
    return roc_auc_score(truth, run.scores(test)[:, 1]), seconds


def rival(train, test, y, truth):
    from interpret.glassbox import ExplainableBoostingClassifier

    start, model = time.process_time(), ExplainableBoostingClassifier(interactions=0, n_jobs=1)
    top = train.columns[np.argsort(-model.fit(train, y).term_importances())[:SIZE]]
    model.fit(train[top], y)
    seconds = time.process_time() - start
    return roc_auc_score(truth, model.predict_proba(test[top])[:, 1]), seconds


def cells(auc, seconds, their_auc, their_seconds):
    times = f"{seconds:.2f}", f"{their_seconds:.2f}", f"{their_seconds / seconds:.1f}x"
    return f"{auc:.4f}", f"{their_auc:.4f}", *times


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--sets", default=TABLES)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--cache", type=Path)
    options, found = parser.parse_args(), []
    known = (
        json.loads(options.cache.read_text()) if options.cache and options.cache.exists() else {}
    )
    ours(*split("ionosphere", 0))  # imports, and loading the kernels, are not the job's time
    heading("Table", "Our AUC", "InterpretML's", "Our processor seconds", "InterpretML's", "Ratio")
    for name in options.sets.split(","):
        for seed in range(options.splits):
            parts, key = split(name, seed), f"{name} {seed}"
            if key not in known:
                known[key] = rival(*parts)
            found.append([*ours(*parts), *known[key]])
        if options.cache:
            options.cache.write_text(json.dumps(known))
        row(name, *cells(*np.mean(found[-options.splits :], axis=0)))
    row("Mean", *cells(*np.mean(found, axis=0)))


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
