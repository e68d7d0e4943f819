"""The IAGM paper's studies, against its Table 5 and against scikit-learn's time.

python -m benchmarks.papers study DIR     run the study into a new DIR on Ray, and time it
python -m benchmarks.papers peer DIR      the time that scikit-learn would need for DIR's cells
python -m benchmarks.papers table DIR     DIR's results beside Table 5 and the enumerated optima
python -m benchmarks.papers functions DIR the results of configs/study-functions.toml in DIR
python -m benchmarks.papers overhead      what ask and tell cost for each evaluation
"""

import argparse
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.markdown import heading, row
from benchmarks.problems import build_objective
from swarm_ray import features
from swarm_ray.api.runs import reading
from swarm_ray.config.algorithms import ALGORITHMS
from swarm_ray.config.search import SearchOptions
from swarm_ray.core.objective import Scores
from swarm_ray.resampling.folds import stratified_folds
from swarm_ray.search import SubsetSpace, make_search
from swarm_ray.study.plan import load_study

STUDY = Path(__file__).parents[1] / "configs" / "study-uci.toml"
PEERS = {"svm": SVC(C=10), "knn": KNeighborsClassifier(), "nb": GaussianNB()}
# Accuracy (features) for IAGMFS, KIAGM and NIAGM.
TABLE_5 = {
    "breast_cancer_ljubljana": (".8033 (3)", ".7925 (4)", ".7743 (4)"),
    "spectfheart": (".8074 (11)", ".8054 (16)", ".7220 (11)"),
    "vehicle": (".7671 (7)", ".7176 (10)", ".5630 (8)"),
    "tic_tac_toe": (".9388 (3)", ".9172 (4)", ".7349 (4)"),
    "wine": (".9200 (3)", ".9100 (5)", ".8700 (3)"),
    "zoo": (".8740 (4)", ".9566 (6)", "failed"),
}
ENUMERATED = ("breast_cancer_ljubljana", "tic_tac_toe")


def encoded_sets():
    """Each set's name, settings (the SVM's), feature names, matrix and labels."""
    for name, subject in {c.subject.name: c.subject for c in load_study(STUDY).cells}.items():
        with reading(subject.source, subject.settings) as inputs:
            rows = inputs.train
        encoder, matrix = features.fit_encoder(rows.dataset, subject.settings)
        yield name, subject.settings, encoder.names, matrix, rows.y


def study(folder):
    if folder.exists():
        sys.exit(f"{folder} exists, and its finished cells would not be timed")
    command = ["compare", STUDY, "--out", folder, "--backend", "ray", "--workers", "2", "--quiet"]
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "swarm_ray", *command], check=True)
    print(f"The whole study, start-up and report included: {time.perf_counter() - started:.0f} s")


def peer(folder):
    """Times `cross_val_score` on three chosen subsets a row, and multiplies by the evaluations."""
    cells, selected = pd.read_csv(folder / "results.csv"), pd.read_csv(folder / "selected.csv")
    warnings.simplefilter("ignore")  # naive Bayes on zoo divides by a variance of zero
    rows = []
    for name, _, names, matrix, y in encoded_sets():
        for classifier, estimator in PEERS.items():
            where, seconds = f"problem == {name!r} and classifier == {classifier!r}", []
            for seed in range(3):
                mask = np.isin(names, selected.query(f"{where} and seed == {seed}").feature)
                values, folds = scale(matrix.select(mask).values), stratified_folds(y, 10, seed)
                started = time.perf_counter()
                cross_val_score(estimator, values, y, cv=folds)
                seconds.append(time.perf_counter() - started)
            total = cells.query(where)[["evaluations", "computed", "seconds"]].sum()
            each = np.median(seconds)
            rows.append([classifier, *total, total.evaluations * each, total.computed * each])
    heading(
        "Classifier", "Evaluations", "Distinct", "Here, s", "scikit-learn, s", "With a cache, s"
    )
    sums = pd.DataFrame(rows).groupby(0, sort=False).sum()
    sums.loc["all"] = sums.sum()
    for classifier, figures in sums.iterrows():
        row(classifier, *(f"{figure:,.0f}" for figure in figures))


def table(folder):
    cells = pd.read_csv(folder / "results.csv")
    means = cells.groupby(["problem", "classifier"])[["search_score", "size", "fitness"]].mean()
    heading("Set", "IAGMFS", "paper", "KIAGM", "paper", "NIAGM", "paper")
    for name, published in TABLE_5.items():
        here = [means.loc[name, classifier] for classifier in PEERS]
        texts = [f"{own.search_score:.4f} ({own['size']:.1f})".lstrip("0") for own in here]
        row(name, *(cell for pair in zip(texts, published, strict=True) for cell in pair))

    heading("Set", "IAGMFS fitness", "Best of all subsets", "Runs that found it")
    for name, settings, _, matrix, y in encoded_sets():
        if name in ENUMERATED:
            runs = cells.query(f"problem == {name!r} and classifier == 'svm'")
            optima = np.array([best_fitness(matrix, y, settings, seed) for seed in runs.seed])
            found = f"{np.isclose(runs.fitness, optima).sum()} of {len(runs)}"
            row(name, f"{runs.fitness.mean():.4f}", f"{optima.mean():.4f}", found)


def best_fitness(matrix, y, settings, seed):
    d = matrix.n_features
    masks = (np.arange(1, 2**d)[:, None] >> np.arange(d) & 1).astype(bool)
    objective = build_objective(matrix, y, stratified_folds(y, 10, seed), settings, seed=seed)
    return np.min(0.99 * (1 - objective.evaluate(masks).score) + 0.01 * masks.mean(axis=1))


def functions(folder):
    cells = pd.read_csv(folder / "results.csv")
    algorithms = list(cells.algorithm.unique())
    heading("Function", *map(str.upper, algorithms))
    for name, runs in cells.groupby("problem", sort=False):
        figures = runs.groupby("algorithm").fitness.agg(["mean", "std", "min", "max"])
        texts = []
        for mean, *others in figures.loc[algorithms].to_numpy():
            bold = "**" if mean == figures["mean"].min() else ""
            texts.append("{0}{1}{0} ± {2} ({3} to {4})".format(bold, *map(brief, [mean, *others])))
        row(name, *texts)


def brief(value):
    if 10 <= value < 10_000 or value == 0:
        return f"{value:.0f}"
    if 0.001 <= value < 10:
        return f"{value:.2g}"
    return f"{value:.1e}".replace("e-0", "e-").replace("e+0", "e")


def overhead(_):
    widths = {30: 3000, 43_305: 300, 1_000_000: 90}  # features: evaluations
    heading("µs for each evaluation", *(f"{d:,} features" for d in widths))
    rng = np.random.default_rng(0)
    for algorithm in (name for name in ALGORITHMS if name != "guided"):
        costs = []
        for d, budget in widths.items():
            options = SearchOptions(algorithm=algorithm, evaluations=budget)
            search, spent = make_search(options, SubsetSpace(d)), 0
            started = time.perf_counter()
            while spent < budget:
                count = len(search.ask())
                search.tell(Scores(rng.random((count, 2, 1))))
                spent += count
            costs.append(f"{(time.perf_counter() - started) / spent * 1e6:,.0f}")
        row(algorithm, *costs)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (study, peer, table, functions, overhead)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("swarm-runs/study-uci"))
    arguments = parser.parse_args()
    with threadpool_limits(1):
        parts[arguments.part](arguments.folder)
