"""`Evaluator` against `cross_val_score`: one thread each, ten folds, the same masks.

python -m benchmarks.kernels --family knn --sets wine,r8 [--per-fold] [--near] [--ours-only]

Unset OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE first: they can only slow scikit-learn.
"""

import argparse
import time
import warnings
from collections import defaultdict
from statistics import geometric_mean

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_limits

from benchmarks.datasets import CORPORA, NUMERIC_TABLES, load_corpus, load_table
from benchmarks.markdown import heading, row
from swarm_ray import Evaluator

FAMILIES = ("knn", "knn-regression", "svm", "nb", "linear-svm", "logistic")
ARTICLES = {"articles": 0, "articles-no-stop-words": 100}  # how many of the commonest terms go
TEXT = (*CORPORA, *ARTICLES)
SECONDS = 0.1  # each side repeats until it has run this long


def generated_articles(n_dropped, n_rows=2200, n_terms=40_000, n_topics=40, n_classes=5):
    """Unit tf-idf rows of about 400 words by Zipf's law, a fifth of them from the row's topic."""
    rng = np.random.default_rng(0)
    topics = rng.integers(n_topics, size=n_rows)
    rows = np.repeat(np.arange(n_rows), rng.lognormal(5.85, 0.5, n_rows).astype(int))
    rates = (np.arange(n_terms) + 2.0) ** -1.15
    terms = rng.choice(n_terms, len(rows), p=rates / rates.sum())
    topical = rng.random(len(rows)) < 0.2
    vocabularies = rng.integers(300, n_terms, (n_topics, 500))
    terms[topical] = vocabularies[topics[rows[topical]], terms[topical] % 500]
    counts = sparse.csr_matrix((np.ones(len(rows)), (rows, terms)))[:, n_dropped:]
    return TfidfTransformer().fit_transform(
        counts[:, counts.getnnz(axis=0) > 0]
    ), topics % n_classes


def load(name):
    if name in ARTICLES:
        return generated_articles(ARTICLES[name])
    return load_corpus(name) if name in CORPORA else load_table(name)


def make_estimator(family, text, width, per_fold):
    gamma = "scale" if per_fold else 1.0 if text else 1 / width
    estimator = {
        "knn": KNeighborsClassifier(metric="cosine" if text else "minkowski"),
        "knn-regression": KNeighborsRegressor(metric="cosine" if text else "minkowski"),
        "svm": SVC(C=10, gamma=gamma),
        "nb": MultinomialNB() if text else GaussianNB(),
        "linear-svm": LinearSVC(),
        "logistic": LogisticRegression(),
    }[family]
    if per_fold and not (text and family == "svm"):
        return make_pipeline(StandardScaler(with_mean=not text), estimator)
    return estimator


def mask_kinds(X, text):
    """For each kind of mask: the columns that it is drawn from, and how many it takes."""
    columns = np.arange(X.shape[1])
    kinds = {"half": (columns, len(columns) // 2)}
    if text:
        kinds["small"] = (np.argsort(-X.getnnz(axis=0), kind="stable")[:500], 100)
    elif len(columns) > 20:
        kinds["small"] = (columns, 20)
    return kinds


def draw_masks(n_columns, pool, width, count, near, rng):
    """Independent masks or, if `near`, masks that each swap one column of a new parent."""
    masks = np.zeros((count, n_columns), bool)
    parent = rng.permutation(pool)
    for mask in masks:
        mask[parent[:width] if near else rng.choice(pool, width, replace=False)] = True
        if near:
            mask[rng.choice(parent[:width])], mask[rng.choice(parent[width:])] = False, True
    return masks


def time_ours(evaluator, draw, batch):
    """Seconds a mask, the first mask and its score. The call that compiles is not timed."""
    first = draw(1)
    score = evaluator.evaluate(first)[0]
    started = time.perf_counter()
    evaluator.evaluate(draw(1))
    count = int(np.clip(1.0 / (time.perf_counter() - started), 1, batch))
    if count == batch:
        evaluator.evaluate(draw(count))
    seconds = scored = 0
    while seconds < SECONDS:
        masks = draw(count)
        started = time.perf_counter()
        evaluator.evaluate(masks)
        seconds += time.perf_counter() - started
        scored += count
    return seconds / scored, first[0], score


def time_scikit_learn(estimator, X, y, mask, splits, folds):
    """Seconds for the mask at best, and its score. Times `folds` of the splits, and scales up."""
    times = []
    while sum(times) < SECONDS:
        started = time.perf_counter()
        scores = cross_val_score(estimator, X[:, mask], y, cv=splits[:folds], error_score="raise")
        times.append(time.perf_counter() - started)
    return min(times) * len(splits) / folds, scores.mean() if folds == len(splits) else np.nan


def group_of(name, X):
    if name in ARTICLES:
        return "generated articles"
    if name in CORPORA:
        return "text corpora"
    return "tables under 1,000 rows" if len(X) < 1000 else "tables of 1,000 to 20,000 rows"


def measure(name, arguments, ratios):
    text = name in TEXT
    X, y = load(name)
    if not text and not arguments.per_fold:
        X = StandardScaler().fit_transform(X)
    splits = list(StratifiedKFold(10, shuffle=True, random_state=0).split(X, y))
    for family in arguments.family.split(","):
        for kind, (pool, width) in mask_kinds(X, text).items():
            rng = np.random.default_rng(0)

            def draw(count, pool=pool, width=width, rng=rng):
                return draw_masks(X.shape[1], pool, width, count, arguments.near, rng)

            estimator = make_estimator(family, text, width, arguments.per_fold)
            target = y.astype(float) if family == "knn-regression" else y
            with Evaluator(X, target, estimator, cv=splits) as evaluator:
                ours, mask, score = time_ours(evaluator, draw, arguments.batch)
            cells = [
                name,
                f"{len(y):,}",
                f"{width:,} ({kind})",
                evaluator.path,
                f"{1e3 * ours:,.3f}",
            ]
            if not arguments.ours_only:
                theirs, reference = time_scikit_learn(
                    estimator, X, target, mask, splits, arguments.folds
                )
                ratios[family, group_of(name, X), kind].append(theirs / ours)
                gap = "" if np.isnan(reference) else f"{abs(score - reference):.4f}"
                cells += [f"{1e3 * theirs:,.0f}", f"{theirs / ours:,.0f}x", gap]
            row(*cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", default="knn,svm,nb", help=f"some of {','.join(FAMILIES)}")
    parser.add_argument("--sets", default=",".join([*NUMERIC_TABLES, *TEXT]))
    parser.add_argument("--per-fold", action="store_true", help="fit a scaler and gamma per fold")
    parser.add_argument("--near", action="store_true", help="masks one swap from a parent")
    parser.add_argument("--batch", type=int, default=30, help="the most masks in one call")
    parser.add_argument("--ours-only", action="store_true", help="do not time scikit-learn")
    parser.add_argument("--folds", type=int, default=10, help="time scikit-learn on so many folds")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    heading("Set", "Rows", "Columns", "Path", "Ours, ms", "scikit-learn, ms", "Ratio", "Score gap")
    ratios = defaultdict(list)
    with threadpool_limits(1):
        for name in arguments.sets.split(","):
            measure(name, arguments, ratios)
    heading("Classifier", "Data", "Masks", "Geometric mean", "Lowest")
    for case, found in sorted(ratios.items()):
        row(*case, f"{geometric_mean(found):,.0f}x", f"{min(found):,.0f}x")


if __name__ == "__main__":
    main()
