"""Survival: concordance against the Cox lasso, the speed of scoring, and the intervals.

    python -m benchmarks.survival [cohorts] [speed] [coverage] [--splits 3] [--training]

It needs the packages `SurvSet` and `scikit-survival`. With `--training`, each split's training rows
are split again, and its test rows stay unread; rules are chosen that way.
"""

import argparse
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, cross_val_score, train_test_split
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv
from threadpoolctl import threadpool_limits

from benchmarks.markdown import print_table
from swarm_ray import Evaluator, select

SIZE = 8
COHORTS = (
    "nki70 DLBCL whas500 dataOvarian1 smarto support2 phpl04K8a prostate DBCD rhc vlbw chop wpbc "
    "MCLcleaned cost rott2 hepatoCellular flchain actg Pbc3"
)
# These are known only later, or are another model's prediction.
LATER = ["num_surv2m", "num_surv6m", "num_sps", "fac_sfdm2", "fac_dnr", "fac_chapter"]


@cache
def load(name):
    from SurvSet.data import SurvLoader

    frame = SurvLoader().load_dataset(ds_name=name)["df"]
    y = Surv.from_arrays(frame.event == 1, frame.time)
    return frame.drop(columns=["pid", "event", "time", *LATER], errors="ignore"), y


def concordance(y, risks):
    return concordance_index_censored(y["event"], y["time"], risks)[0]


def cox_lasso(X, y, train, test):
    """The last model of the path that uses no more than `SIZE` of the columns."""
    encoded = pd.get_dummies(X, prefix_sep="=", dtype=float)
    owners, known = encoded.columns.str.split("=").str[0], encoded.iloc[train]
    values = ((encoded - known.mean()) / known.std().replace(0, 1)).fillna(0).to_numpy()
    model = CoxnetSurvivalAnalysis(l1_ratio=1, alpha_min_ratio=0.3 if X.shape[1] > 99 else 0.02)
    path = model.fit(values[train], y[train]).coef_.T
    return values[test] @ [each for each in path if owners[each != 0].nunique() <= SIZE][-1]


def measure(is_training, job):
    name, seed = job
    X, y = load(name)
    split = partial(train_test_split, test_size=0.3, random_state=seed)
    train, test = split(np.arange(len(y)), stratify=y["event"])
    if is_training:
        train, test = split(train, stratify=y["event"][train])
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        run = select(X.iloc[train], y[train], max_features=SIZE, assess="none", n_jobs=1)
        seconds = time.process_time() - start
        risks = run.predict(X.iloc[test]), cox_lasso(X, y, train, test)
    return *(concordance(y[test], each) for each in risks), seconds


def cohorts(options):
    names = options.sets.split()
    with ProcessPoolExecutor() as pool:
        found = pool.map(partial(measure, options.training), product(names, range(options.splits)))
        means = np.reshape(list(found), (len(names), -1, 3)).mean(axis=1)
    shapes = ["{:,} x {:,}".format(*load(name)[0].shape) for name in names]
    rows = zip([*names, "Mean"], [*shapes, ""], [*means, means.mean(axis=0)], strict=True)
    header = ["Concordance", "Shape", "swarm-ray", "Cox lasso", "Our processor seconds"]
    print_table(header, [(a, b, f"{c[0]:.3f}", f"{c[1]:.3f}", f"{c[2]:.1f}") for a, b, c in rows])


def generated(rng, n_rows, strength=1.0):
    X = rng.normal(size=(n_rows, 20))
    event = rng.exponential(np.exp(-strength * (0.7 * X[:, 0] - 0.5 * X[:, 1] + np.abs(X[:, 2]))))
    censoring = rng.exponential(rng.choice([0.3, 1, 3]), n_rows)
    return X, Surv.from_arrays(event < censoring, np.minimum(event, censoring).round(3))


def speed(_):
    rows, rng, cv = [], np.random.default_rng(0), KFold(5)
    for n_rows in (200, 1000, 5000):
        X, y = generated(rng, n_rows)
        masks = rng.random((100, 20)).argsort(axis=1) < SIZE
        with threadpool_limits(1), Evaluator(X, y, "cox", cv=cv) as evaluator:
            evaluator.evaluate(~masks[:1])
            start = time.perf_counter()
            scores = evaluator.evaluate(masks)
            middle = time.perf_counter()
            rival = CoxPHSurvivalAnalysis(ties="efron")
            theirs = [cross_val_score(rival, X[:, mask], y, cv=cv).mean() for mask in masks[:3]]
            ours, their = (middle - start) / 100, (time.perf_counter() - middle) / 3
        times = f"{1000 * ours:.2f}", f"{1000 * their:.0f}", f"{their / ours:.0f}x"
        rows.append((f"{n_rows:,}", *times, f"{np.abs(scores[:3] - theirs).max():.0e}"))
    print_table(["Rows", "cox, ms", "scikit-survival, ms", "Ratio", "Largest difference"], rows)


def one_job(number):
    """A third are pure noise."""
    rng, is_noise = np.random.default_rng([7, number]), number % 3 == 2
    n_rows = rng.choice([80, 150, 300, 600])
    X, y = generated(rng, n_rows + 2000, strength=not is_noise)
    with threadpool_limits(1):
        run = select(X[:n_rows], y[:n_rows], max_features=SIZE, n_jobs=1)
    held_out, fresh = run.result["held_out"], concordance(y[n_rows:], run.predict(X[n_rows:]))
    low, high = held_out["value_interval"]
    return is_noise, low <= fresh <= high, held_out["value"], fresh


def coverage(_):
    with ProcessPoolExecutor() as pool:
        jobs = np.array(list(pool.map(one_job, range(200))))
    kinds = {"with signal": jobs[jobs[:, 0] == 0], "noise": jobs[jobs[:, 0] == 1], "all": jobs}
    rows = [
        (name, len(own), f"{own[:, 1].mean():.1%}", *(f"{x:.3f}" for x in own[:, 2:].mean(axis=0)))
        for name, own in kinds.items()
    ]
    print_table(["Jobs", "Count", "Interval holds", "Reported", "On fresh rows"], rows)


def main():
    parts = {part.__name__: part for part in (cohorts, speed, coverage)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--sets", default=COHORTS)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--training", action="store_true")
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
