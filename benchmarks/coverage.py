"""Whether the 95% interval holds what the delivered model scores on fresh rows.

    python -m benchmarks.coverage [--jobs 40] [--kind rare] [any setting, such as model=knn]

Every job is a run on generated rows. A third of them have labels that are pure noise.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from sklearn import metrics

from benchmarks.generated import HARD_KINDS, KINDS, Process, rare
from benchmarks.markdown import print_table
from swarm_ray import select
from swarm_ray.report.verdict import findings

ROWS = (60, 100, 150, 300, 600, 1000, 2000, 5000)
SHARES = (0.2, 0.2, 0.15, 0.15, 0.15, 0.08, 0.04, 0.03)  # most are small, where intervals fail
ALL_KINDS = KINDS | HARD_KINDS


def measure(settings, seed, kind, number):
    rng, noise = np.random.default_rng([seed, list(ALL_KINDS).index(kind), number]), number % 3 == 2
    job = ALL_KINDS[kind](Process(rng, 20, noise), int(rng.choice(ROWS, p=SHARES)))
    run = run_job(job, settings)
    held_out, said = run.result["held_out"], " ".join(findings(run.result))
    fresh = fresh_score(run, job, held_out["metric"])
    low, high = held_out["value_interval"]
    return {
        "kind": kind,
        "noise": noise,
        "fresh": fresh,
        "held": low <= fresh <= high,
        "bias": held_out["value"] - fresh,
        "width": high - low,
        "helped": "selection helped" in said,
    }


def as_frame(X):
    return pd.DataFrame(X).add_prefix("x")


def run_job(job, settings):
    test = job.test and (as_frame(job.test[0]), job.test[1])
    table = as_frame(job.X).assign(y=job.y)
    return select(table, target="y", test=test, n_jobs=1, verbose=False, **job.settings | settings)


def fresh_score(run, job, metric):
    rows = as_frame(job.fresh_X)
    is_area = metric in ("roc_auc", "average_precision")
    answers = run.scores(rows)[:, 1] if is_area else run.predict(rows).astype(job.y.dtype)
    score = getattr(metrics, f"{metric}_score")
    return score(job.fresh_y, answers, sample_weight=job.fresh_weights)


def rare_class_model(settings, seed, number):
    """The job of 200,000 x 30 with 0.22% positives, against the best that any model can do."""
    job = rare(Process(np.random.default_rng([seed, number]), 30, False), 0, 0.0022)
    run = run_job(job, settings)
    best = metrics.roc_auc_score(job.fresh_y, job.fresh_odds, sample_weight=job.fresh_weights)
    scores = run.result["held_out"]["value"], fresh_score(run, job, "roc_auc"), best
    return number, job.y.sum(), len(run.selected), *(f"{score:.3f}" for score in scores)


def summary(name, jobs):
    noise = jobs[jobs["noise"]]
    figures = (
        f"{jobs['held'].mean():.1%}",
        f"{jobs['bias'].mean():+.3f}",
        f"{jobs['width'].mean():.3f}",
    )
    return name, len(jobs), *figures, f"{noise['helped'].sum()} of {len(noise)}"


def wild_models(jobs):
    """An interval also holds for a model that a wild cell has ruined, if it is wide enough."""
    with_signal = jobs[jobs["kind"].str.startswith("wild") & ~jobs["noise"]]
    return [
        (kind, len(scores), f"{scores.median():.3f}", f"{scores.min():.3f}")
        for kind, scores in with_signal.groupby("kind")["fresh"]
    ]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--jobs", type=int, default=40, help="of each kind")
    parser.add_argument("--kind", action="append", choices=ALL_KINDS)
    parser.add_argument("--seed", type=int, default=2000)
    parser.add_argument("settings", nargs="*")
    given = parser.parse_args()
    shared = dict(each.split("=") for each in given.settings), given.seed
    kinds = given.kind or list(ALL_KINDS)
    plan = np.repeat(kinds, given.jobs), list(range(given.jobs)) * len(kinds)
    with ProcessPoolExecutor() as pool:
        jobs = pd.DataFrame(pool.map(partial(measure, *shared), *plan))
        models = list(pool.map(partial(rare_class_model, *shared), range(6 * ("rare" in kinds))))
    header = ["Jobs", "Count", "Interval holds", "Mean error", "Mean width", '"Helped" on noise']
    groups = [*jobs.groupby("kind", sort=False), ("**all**", jobs)]
    print_table(header, [summary(*group) for group in groups])
    if wild := wild_models(jobs):
        print_table(["Jobs with signal", "Count", "Median fresh R²", "Lowest"], wild)
    if models:
        print_table(["Job", "Positives", "Features", "Reported", "Fresh", "True"], models)


if __name__ == "__main__":
    main()
