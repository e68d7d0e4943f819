"""What `score` costs beside `predict`, and how often `predict`'s note on drift is right.

    python -m benchmarks.monitoring [--rows N] [--sets A,B]

Sound files are drawn from each raw table's test file: at random, and as neighbouring rows.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.datasets import DATA
from benchmarks.markdown import heading, row
from benchmarks.raw import NAMES
from swarm_ray import select

SIZES, FILES = (1, 3, 10, 30, 300), 10  # rows of a file, and files of each kind from each table
QUICK = {"evaluations": 10, "max_features": 8, "assess": "none", "n_jobs": 1, "verbose": False}
# Started by a small process, since a child's peak memory counts that of its parent.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"""


def command(*arguments):
    """Its seconds, and its peak memory in MB."""
    started, whole = time.perf_counter(), [sys.executable, "-m", "swarm_ray", *map(str, arguments)]
    peak = subprocess.check_output([sys.executable, "-c", PEAK, *whole])
    return f"{time.perf_counter() - started:.1f}", int(peak)


def kinds_of_data(n_rows):
    """Each kind's rows, its settings, and the rows of its long file."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(50_000, 10)).round(3)).add_prefix("x")
    rows["site"] = rng.choice(list("abcdefgh"), len(rows))
    signal = rows.iloc[:, :6].sum(axis=1)
    classes = rows.assign(y=(signal + rng.logistic(size=len(rows)) > 2).astype(int))
    yield "Two classes", classes, {"estimator": "logistic"}, n_rows
    times = rng.exponential(500 * np.exp(-signal / 3)).round(2) + 1
    survival = rows.assign(died=rng.integers(2, size=len(rows)), y=times)
    yield "Survival", survival, {"estimator": "cox", "event": "died"}, n_rows
    words = np.array([f"{a}{b}{c}o" for a in "bdfgk" for b in "aeiou" for c in "mnprt"])
    topics = rng.integers(3, size=(len(rows), 1))
    drawn = words[rng.integers(100, size=(len(rows), 12)) + 12 * topics]
    texts = pd.DataFrame({"text": list(map(" ".join, drawn)), "y": topics.ravel()})
    yield "Text", texts, {"estimator": "logistic"}, n_rows // 5


def speed(most_rows, folder):
    heading("Data", "Rows", "predict: seconds", "MB", "score: seconds", "MB")
    for kind, rows, settings, n_rows in kinds_of_data(most_rows):
        select(rows[:3000], target="y", **settings, **QUICK).save(folder / kind)
        header, body = rows.to_csv(index=False).split(os.linesep, 1)
        copies = max(n_rows // len(rows), 1)
        (folder / "new.csv").write_text(f"{header}\n{body * copies}")
        given = folder / kind, folder / "new.csv"
        predicted = command("predict", *given, "--out", folder / "out.csv")
        row(kind, f"{copies * len(rows):,}", *predicted, *command("score", *given))


def alarms(run, rows, name=""):
    run.transform(rows)  # it has the notes of `predict`
    return any(name in note and note.startswith("Drift") for note in run.notes)


def trials(name, rng):
    """Each kind and size of file, and whether it got a note."""
    train, test = (DATA / "raw" / f"{name}-{part}.csv.gz" for part in ("train", "test"))
    new = pd.read_csv(test)
    run = select(train, target=new.columns[-1], estimator="boosting", max_rows=1500, **QUICK)
    new = new[run.selected]
    amounts = [
        each["feature"]
        for each in run.score(new)["drift"]
        if new[each["feature"]].dtype.kind in "if"
        and not each["moves_on"]
        and new[each["feature"]].nunique() > 20
    ]
    for size in SIZES:
        for _ in range(FILES):
            start = rng.integers(len(new) - size)
            yield "Sound, random rows", size, alarms(run, new.sample(size, random_state=rng))
            yield "Sound, neighbouring rows", size, alarms(run, new[start : start + size])
        rows = new.sample(size, random_state=rng)
        for column in amounts:
            changed = rows.assign(**{column: rows[column] * 100})
            yield "An amount times 100", size, alarms(run, changed, repr(column))
        for column in run.selected:
            changed = rows.assign(**{column: rows[column].where(np.arange(size) % 20 == 0)})
            yield "All but every 20th cell blank", size, alarms(run, changed, repr(column))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--sets", type=lambda text: text.split(","), default=NAMES)
    options = parser.parse_args()
    if options.rows:
        with tempfile.TemporaryDirectory() as folder:
            speed(options.rows, Path(folder))
    found, rng = defaultdict(lambda: defaultdict(list)), np.random.default_rng(0)
    for name in filter(None, options.sets):
        for kind, size, is_noted in trials(name, rng):
            found[kind][size].append(is_noted)
    heading("Files with a note, by their rows", *SIZES)
    for kind, by_size in found.items():
        row(kind, *(f"{sum(each)} of {len(each)}" for each in by_size.values()))


if __name__ == "__main__":
    main()
