"""The measurements behind the defaults: `python -m benchmarks.quality_tuning STUDY`.

None uses a test file or a split of `benchmarks.quality`: the corpora are their training files, and
the seeds start at 100.
"""

import sys
import warnings
from functools import cache, partial
from itertools import product
from unittest.mock import patch

import numpy as np

from benchmarks.datasets import CORPORA, LARGE_TABLES, SMALL_TABLES, corpus_path, language_of
from benchmarks.markdown import print_table
from benchmarks.problems import fit_learner, problem_of
from benchmarks.quality import select
from benchmarks.quality_rivals import split, stored, table
from swarm_ray.config import Settings
from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.data import read_training
from swarm_ray.engine import Engine
from swarm_ray.features import extract, fit_encoder
from swarm_ray.rankings import suited_names
from swarm_ray.resampling.folds import holdout
from swarm_ray.search.guided import vote

TERMS = 200
SMALL = dict.fromkeys(SMALL_TABLES, 6)  # how many splits of each
LARGE = {name: 2 for name in LARGE_TABLES if name != "magic"}
TEXT = dict.fromkeys(CORPORA, 2)
DENSE_RANKINGS = suited_names(problem_of(np.eye(2), [0, 1]))
FAINT = {"8 of 1,000": (8, 1000), "100 of 2,000": (100, 2000)}  # columns that carry a signal


class RememberingEngine(Engine):
    """Ranks each split once, for all the variants that are tried on it."""

    def __init__(self, split_key, options):
        super().__init__(options)
        self._split_key = split_key

    def map(self, function, items, shared=None, keys=None):
        results = []
        for task, key in zip(items, keys, strict=True):
            known = _rankings.setdefault((self._split_key, key), {})
            if not known.keys() >= set(task.names):
                known.update(*super().map(function, [task], shared))
            results.append({name: known[name] for name in task.names})
        return results


_rankings = {}


@cache
def corpus_split(name, seed, stop_words):
    """A 70/30 split of the training file, with identical documents on one side."""
    options = Settings(language=language_of(name), terms={"stop_words": stop_words})
    dataset = extract(read_training(str(corpus_path(name)), options), options)
    y = np.unique(dataset.labels, return_inverse=True)[1]
    [(train, test)] = holdout(y, 0.3, seed, dataset.row_keys())
    encoder, matrix = fit_encoder(dataset.take(train), options)
    return matrix.values, y[train], encoder.transform(dataset.take(test)).values, y[test]


def faint_table(useful, columns, rows=1600):
    """Normal noise. The class shifts the k-th useful column by 0.9 / √k."""
    rng = np.random.default_rng(0)
    values, y = rng.normal(size=(rows, columns)), rng.integers(2, size=rows)
    values[:, :useful] += 0.9 * y[:, None] / np.sqrt(1 + np.arange(useful))
    return values, y


def measure(name, seed, stop_words=False, quorum=vote.QUORUM, **settings):
    """The held-out accuracy of the classifier that searched, and the size."""
    if name in CORPORA:
        train, y_train, test, y_test = corpus_split(name, seed, stop_words)
        settings = {"max_features": TERMS, **settings}
    else:
        rows = faint_table(*FAINT[name]) if name in FAINT else table(name)
        train, y_train, test, y_test = split(*rows, seed)
    engine = partial(RememberingEngine, (name, seed, stop_words))
    with patch.object(vote, "QUORUM", quorum):
        columns = select(train, y_train, seed, engine, **settings)
    model = fit_learner(
        FeatureMatrix(train[:, columns]),
        y_train,
        Settings(**{"classifier": "knn"} | settings),
        seed,
    )
    return np.mean(model.predict(test[:, columns]).predicted == y_test), len(columns)


def cell(sets, settings):
    """Mean accuracy (median size) over the sets, of each set's mean over its splits."""
    means = [
        np.mean([_stored(name, seed, settings) for seed in range(100, 100 + count)], axis=0)
        for name, count in sets.items()
    ]
    return f"{np.mean(means, axis=0)[0]:.3f} ({np.median(means, axis=0)[1]:.0f})"


def _stored(name, seed, settings):
    label = "".join(char if char.isalnum() or char == "." else "_" for char in str(settings))
    return stored(f"tuning/{label}/{name}-{seed}", partial(measure, name, seed, **settings))


def survey():
    """Each ingredient of the choice of a ranking and a size, with the steps turned off."""
    variants = {
        "all ingredients": {},
        "no trials": {"trials": 0},
        "no smoothing of the curve": {"smoothing": 0},
        "no charge for size": {"size_penalty": 0},
        "accuracy for the smooth criterion": {"score_weight": 1},
        "only anova": {"rankings": ["anova"]},
    }
    for name in DENSE_RANKINGS:
        variants[f"no {name}"] = {"rankings": [other for other in DENSE_RANKINGS if other != name]}
    rows = [
        [label, *(cell(sets, {"guided": {"moves": 0, **change}}) for sets in (SMALL, LARGE))]
        for label, change in variants.items()
    ]
    no_vote = {"guided": {"moves": 0}, "quorum": 2}  # which no feature can reach
    rows.append(["no vote", *(cell(sets, no_vote) for sets in (SMALL, LARGE))])
    print_table(["Survey", "11 small tables", "5 large tables"], rows)


def trials():
    """Wide tables with a faint signal, where a ranking can fit the most noise."""
    rows = []
    for name, classifier in product(FAINT, ("knn", "svm")):
        changes = [{"classifier": classifier, "guided": {"moves": 0, "trials": n}} for n in (5, 0)]
        rows.append([name, classifier, *(cell({name: 5}, change) for change in changes)])
    print_table(["Useful columns", "Classifier", "Trials", "No trials"], rows)


def steps():
    variants = {
        "default": {},
        "no steps": {"moves": 0},
        "no automata": {"automaton_depth": 0},
    }
    few_terms = {"max_features": 20}
    rows = [
        [label, cell(LARGE, {"guided": change}), cell(TEXT, {"guided": change, **few_terms})]
        for label, change in variants.items()
    ]
    print_table(["Steps", "5 large tables", "3 corpora, 20 terms"], rows)
    forced = cell(SMALL, {"guided": {"moves": 400}})
    print(f"Small tables: {cell(SMALL, {'guided': {}})}; with steps on all of them: {forced}\n")


def classifiers():
    small, text = dict.fromkeys(SMALL, 3), dict.fromkeys(TEXT, 1)
    rows = []
    for name in ("knn", "svm", "linear-svm", "logistic", "nb"):
        settings = {"classifier": name, "guided": {"moves": 0}}
        rows.append([name, *(cell(sets, settings) for sets in (small, text))])
    print_table(["Classifier", "11 small tables", "3 corpora"], rows)


def stop_words():
    rows = []
    for dropped in (True, False):
        settings = {"guided": {"moves": 0}, "stop_words": dropped}
        cells = [cell({corpus: 3}, settings) for corpus in CORPORA]
        rows.append(["dropped" if dropped else "kept", *cells])
    print_table(["Stop words", *CORPORA], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    studies = {study.__name__: study for study in (survey, trials, steps, classifiers, stop_words)}
    for chosen in sys.argv[1:] or studies:
        studies[chosen]()
