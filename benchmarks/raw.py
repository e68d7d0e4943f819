"""The default run on raw tables, against AutoGluon and CatBoost.

    python -m benchmarks.raw [--rivals PYTHON] [--sets A,B] [--sizes 8,0] [--training N]

The rivals run in an interpreter of their own, which has `autogluon.tabular[lightgbm,catboost]` and
`xgboost`. With `--training N`, the test files stay unread, and the training files are split 70/30
N times; rules are chosen that way. A size of 0 is no limit.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.datasets import DATA
from benchmarks.markdown import heading, row
from benchmarks.raw_rivals import Stopwatch, score
from swarm_ray import select

NAMES = sorted(path.name.split("-")[0] for path in DATA.glob("raw/*-train.csv.gz"))


def splits(name, n_training, folder):
    train, test = (DATA / "raw" / f"{name}-{part}.csv.gz" for part in ("train", "test"))
    if not n_training:
        yield train, test
    for seed in range(n_training):
        rows = pd.read_csv(train, dtype=str, keep_default_na=False)
        inside = rows.sample(frac=0.7, random_state=seed)
        inside.to_csv(folder / "train.csv", index=False)
        rows.drop(inside.index).to_csv(folder / "test.csv", index=False)
        yield folder / "train.csv", folder / "test.csv"


def ours(train, test, size):
    truth = pd.read_csv(test).iloc[:, -1]
    with Stopwatch() as watch:
        run = select(train, target=truth.name, max_features=size or None, assess="none", verbose=0)
    classes = list(map(str, run.classes))
    return watch.spent | {
        "score": score(truth, run.scores(test), classes),
        "size": len(run.selected),
    }


def rival(python, method, train, test, size):
    command = [python, "-m", "benchmarks.raw_rivals", method, train, test, str(size)]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return json.loads(printed.splitlines()[-1])


def measure(train, test, options):
    found = {}
    for size in options.sizes:
        limit = f"{size} columns" if size else "no limit"
        found[f"swarm-ray, {limit}"] = ours(train, test, size)
        if options.rivals:
            found[f"CatBoost, {limit}"] = rival(options.rivals, "catboost", train, test, size)
    if options.rivals:
        found["AutoGluon"] = rival(options.rivals, "autogluon", train, test, 0)
    return pd.DataFrame(found)


def cells(found):
    form = "{score:.4f} ({size:.0f}), {seconds:.1f} s, {processor:.1f} s"
    return [form.format(**found[method]) for method in found]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--rivals")
    parser.add_argument("--sets", type=lambda text: text.split(","), default=NAMES)
    parser.add_argument(
        "--sizes", type=lambda text: list(map(int, text.split(","))), default=[8, 0]
    )
    parser.add_argument("--training", type=int, default=0)
    options, tables = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        for name in options.sets:
            parts = splits(name, options.training, Path(folder))
            if not tables:  # imports, and loading the kernels, are not the job's time
                ours(*next(splits(name, 1, Path(folder))), 2)
            found = [measure(*each, options) for each in parts]
            tables.append(sum(found) / len(found))
            if len(tables) == 1:
                heading("Score (columns), time, processor time", *tables[0])
            row(name, *cells(tables[-1]))
    row("Mean", *cells(pd.DataFrame(np.mean(tables, axis=0), tables[0].index, tables[0].columns)))


if __name__ == "__main__":
    main()
