"""`guided` on the corpora, through the command line, beside two rankings cut at the same size.

R8 and the Persian news have a test file. The SMS messages are split 70/30 once, twins together.
"""

import json
import subprocess
import sys
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.datasets import corpus_path, language_of
from benchmarks.markdown import print_table
from benchmarks.problems import fit_learner, rank
from benchmarks.quality_rivals import elimination_order, stored
from swarm_ray.config import Settings
from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.data import read_new, read_training
from swarm_ray.features import extract, fit_encoder
from swarm_ray.learners.prepare import unit_rows
from swarm_ray.resampling.folds import holdout

CASES = (
    ("r8", "knn", 50), ("r8", "knn", 100), ("r8", "knn", 200), ("persian", "knn", 50),
    ("persian", "knn", 200), ("sms_spam", "knn", 50), ("sms_spam", "knn", 100), ("r8", "svm", 500),
    ("r8", "auto", 200), ("persian", "auto", 200), ("sms_spam", "auto", 200),
)  # fmt: skip
SEEDS = range(3)


@cache
def files(corpus, scratch):
    train = corpus_path(corpus)
    if corpus != "sms_spam":
        return train, train.with_name("test.tsv")
    lines = np.array(train.read_text(encoding="utf-8").rstrip("\n").split("\n"))
    labels = np.array([line.partition("\t")[0] for line in lines])
    paths = scratch / "train.tsv", scratch / "test.tsv"
    for path, rows in zip(paths, holdout(labels, 0.3, 0, groups=lines)[0], strict=True):
        path.write_text("\n".join(lines[rows]) + "\n", encoding="utf-8")
    return paths


def run_guided(corpus, classifier, limit, seed, scratch):
    train, test = files(corpus, scratch)
    out = scratch / f"{corpus}-{classifier}-{limit}-{seed}"
    command = [sys.executable, "-m", "swarm_ray", "run", train, "--test", test, "--out", out]
    command += ["--classifier", classifier, "--max-features", limit, "--seed", seed]
    command += ["--language", language_of(corpus), "--backend", "inline", "--quiet"]
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    result = json.loads((out / "result.json").read_text(encoding="utf-8"))
    return result["held_out"]["accuracy"], len(result["selected"])


@cache
def rivals(corpus, scratch):
    """A function from a classifier and a size to the accuracy of each rival."""
    options = Settings(language=language_of(corpus))
    train_file, test_file = map(str, files(corpus, scratch))
    train = extract(read_training(train_file, options), options)
    test = read_new(test_file, train.schema, labelled=True)
    encoder, matrix = fit_encoder(train, options)
    classes, y = np.unique(train.labels, return_inverse=True)
    new = encoder.transform(test).values
    orders = rank("information-gain", matrix, y), elimination_order(unit_rows(matrix.values), y)

    @cache
    def accuracy(classifier, columns):
        columns = sorted(columns)
        chosen = FeatureMatrix(matrix.values[:, columns])
        model = fit_learner(chosen, y, Settings(classifier=classifier), 0)
        return np.mean(classes[model.predict(new[:, columns]).predicted] == test.labels)

    def at_size(classifier, size):
        subsets = [*(tuple(order[:size]) for order in orders), range(matrix.n_features)]
        return [accuracy(classifier, columns) for columns in subsets]

    return at_size


def measure(corpus, classifier, limit, seed, scratch):
    accuracy, size = run_guided(corpus, classifier, limit, seed, scratch)
    rival = "linear-svm" if classifier == "auto" else classifier
    return [size, accuracy, *rivals(corpus, scratch)(rival, size)]


def main():
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for case in CASES:
            key = "text/" + "-".join(map(str, case))
            runs = [
                stored(f"{key}-{seed}", partial(measure, *case, seed, Path(scratch)))
                for seed in SEEDS
            ]
            size, *accuracies = np.mean(runs, axis=0)
            rows.append([*case, f"{size:.0f}", *(f"{accuracy:.4f}" for accuracy in accuracies)])
    header = ["Corpus", "Classifier", "Limit", "Terms", "guided"]
    print_table([*header, "information gain", "elimination", "all terms"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
