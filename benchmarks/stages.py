"""Default runs, stage by stage, on generated inputs of the usual size and far beyond it.

Each is a fresh process on one core. Its peak memory comes from the operating system.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

STAGES = ("Reading", "Making features", "Ranking", "Searching", "Assessing", "Saving")
SELECTOR = """
import sys, pandas, swarm_ray
if sys.argv[1].endswith(".csv"):
    X = pandas.read_csv(sys.argv[1])
    y = X.pop("class")
else:
    y, texts = zip(*(line.split("\\t") for line in open(sys.argv[1])))
    X = swarm_ray.TextVectorizer().fit_transform(texts)
swarm_ray.SwarmSelector(n_jobs=1).fit(X, y)
"""


def table(path, rows, features, classes):
    X, y = make_classification(
        rows, features, n_informative=10, n_classes=classes, class_sep=1.5, random_state=0
    )
    frame = pd.DataFrame(X.round(3)).add_prefix("f").assign(**{"class": y})
    frame.to_csv(path.with_suffix(".csv"), index=False)
    return path.with_suffix(".csv")


def corpus(path, documents, classes):
    """Words follow Zipf's law; a tenth of each document comes from its class's own order."""
    rng = np.random.default_rng(0)
    words = np.array(["".join(word) for word in rng.choice(list("bdfgkmprtaou"), (30_000, 6))])
    topics = rng.integers(100, len(words), (classes, 300))
    y = rng.integers(classes, size=documents)
    common = rng.zipf(1.15, (documents, 54)) % len(words)
    topical = topics[y[:, None], rng.zipf(1.3, (documents, 6)) % 300]
    texts = words[rng.permuted(np.hstack([common, topical]), axis=1)].tolist()
    lines = (f"c{label}\t{' '.join(text)}\n" for label, text in zip(y, texts, strict=True))
    path.with_suffix(".tsv").write_text("".join(lines))
    return path.with_suffix(".tsv")


INPUTS = {
    "small": ("500 x 30", table, (500, 30, 3)),
    "rows": ("100,000 x 30", table, (100_000, 30, 3)),
    "features": ("200 x 100,000", table, (200, 100_000, 2)),
    "classes": ("5,000 x 50, 100 classes", table, (5000, 50, 100)),
    "corpus": ("5,000 documents", corpus, (5000, 8)),
    "documents": ("50,000 documents", corpus, (50_000, 8)),
}


def measure(*arguments):
    """Seconds and peak MiB. A small go-between starts it: a child inherits its parent's peak."""
    report = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True);"
    report += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    command = [sys.executable, "-c", report, sys.executable, *map(str, arguments)]
    start = time.perf_counter()
    printed = subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1"})
    return f"{time.perf_counter() - start:.1f} s, {int(printed.split()[-1]) / 1024:,.0f} MiB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", default=list(INPUTS))
    header = ["Input", "`run`", *STAGES, "`predict`", "`SwarmSelector`"]
    print(f"| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for name in parser.parse_args().inputs:
        title, make, shape = INPUTS[name]
        with tempfile.TemporaryDirectory() as scratch:
            data, out = make(Path(scratch, name), *shape), Path(scratch, "run")
            run = measure("-m", "swarm_ray", "run", data, "--out", out, "--backend", "inline", "-q")
            seconds = json.loads((out / "result.json").read_text())["seconds"]
            predict = measure("-m", "swarm_ray", "predict", out, data, "--out", out / "new.csv")
            cells = [title, run, *(f"{seconds[stage]:.1f}" for stage in STAGES), predict]
            print(f"| {' | '.join(cells)} | {measure('-c', SELECTOR, data)} |", flush=True)


if __name__ == "__main__":
    main()
