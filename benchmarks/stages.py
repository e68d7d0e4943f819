"""Default jobs through every interface, on generated inputs of the usual size and far beyond it.

Each is a fresh process. Its peak memory comes from the operating system.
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
from scipy.sparse import csr_matrix
from sklearn.datasets import dump_svmlight_file, make_classification

from benchmarks.markdown import print_table
from tests.clusters import Cluster, free_port

STAGES = ("Reading", "Making features", "Ranking", "Searching", "Fitting", "Assessing")
READ = """
import sys, numpy, pandas, sklearn.datasets, swarm_ray
if sys.argv[1].endswith(".csv"):
    X = pandas.read_csv(sys.argv[1])
    y = X.pop("class")
elif sys.argv[1].endswith(".svm"):
    X, y = sklearn.datasets.load_svmlight_file(sys.argv[1])
else:
    y, texts = zip(*(line.split("\\t") for line in open(sys.argv[1])))
    X = swarm_ray.TextVectorizer().fit_transform(texts)
"""
SELECTOR = READ + "swarm_ray.SwarmSelector(n_jobs=1).fit(X, y)"
EVALUATOR = (
    READ
    + """
masks = numpy.random.default_rng(0).random((10, X.shape[1])) < 0.5
swarm_ray.Evaluator(X, y).evaluate(masks)
"""
)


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


def counts(path, rows, features):
    """300 columns to a row, at random; the class adds three of its own."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=rows)
    own = rng.integers(features, size=(2, 20))[y[:, None], rng.integers(20, size=(rows, 3))]
    columns = np.hstack([rng.integers(features, size=(rows, 300)), own])
    starts = np.arange(rows + 1) * columns.shape[1]
    X = csr_matrix((np.ones(columns.size), columns.ravel(), starts), (rows, features))
    X.sum_duplicates()
    dump_svmlight_file(X, y, str(path.with_suffix(".svm")))
    return path.with_suffix(".svm")


INPUTS = {
    "small": ("500 x 30", table, (500, 30, 3)),
    "rows": ("100,000 x 30", table, (100_000, 30, 3)),
    "features": ("200 x 100,000", table, (200, 100_000, 2)),
    "classes": ("5,000 x 50, 100 classes", table, (5000, 50, 100)),
    "corpus": ("5,000 documents", corpus, (5000, 8)),
    "documents": ("50,000 documents", corpus, (50_000, 8)),
    "sparse": ("10,000 x 1,000,000, sparse", counts, (10_000, 10**6)),
}


def measure(*arguments, environment=os.environ):
    """Seconds and peak MiB. A small go-between starts it: a child inherits its parent's peak."""
    report = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True);"
    report += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    command = [sys.executable, "-c", report, sys.executable, *map(str, arguments)]
    start = time.perf_counter()
    printed = subprocess.check_output(command, env=environment | {"OMP_NUM_THREADS": "1"})
    return f"{time.perf_counter() - start:.1f} s", f"{int(printed.split()[-1]) / 1024:,.0f} MiB"


def submitted(data, out):
    """On a new cluster of one node with two CPUs, whose start is not timed."""
    port = free_port()
    with Cluster() as cluster:
        dashboard = "--include-dashboard=true", f"--dashboard-port={port}"
        cluster.add_node(2, *dashboard, f"--object-store-memory={4 << 30}")
        command = "-m", "swarm_ray", "submit", data, "--wait", "-q", "--out", out
        address = f"--address=http://127.0.0.1:{port}"
        return measure(*command, address, environment=cluster.environment)


def one_input(data, scratch):
    """The cells of both tables. Where Ray works, the launcher's memory says little."""
    run, out = ("-m", "swarm_ray", "run", data, "-q", "--out"), scratch / "inline"
    inline = measure(*run, out, "--backend", "inline")
    seconds = json.loads((out / "result.json").read_text())["seconds"]
    on_two_cores = measure(*run, scratch / "auto"), submitted(data, scratch / "submitted")
    on_one_core = (
        measure("-m", "swarm_ray", "predict", out, data, "--out", scratch / "new.csv"),
        measure("-c", SELECTOR, data),
        measure("-c", EVALUATOR, data),
    )
    return (
        [", ".join(inline), *(f"{seconds[stage]:.1f}" for stage in STAGES)],
        [*(taken for taken, _ in on_two_cores), *map(", ".join, on_one_core)],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", default=list(INPUTS))
    by_stage, by_interface = [], []
    for name in parser.parse_args().inputs:
        title, make, shape = INPUTS[name]
        with tempfile.TemporaryDirectory() as scratch:
            stages, interfaces = one_input(make(Path(scratch, name), *shape), Path(scratch))
        by_stage.append([title, *stages])
        by_interface.append([title, *interfaces])
    print_table(["Input", "`run`", *STAGES], by_stage)
    names = "run", "submit --wait", "predict", "SwarmSelector", "Evaluator"
    print_table(["Input", *(f"`{name}`" for name in names)], by_interface)


if __name__ == "__main__":
    main()
