"""Whether the 95% interval holds what the delivered model scores on fresh rows.

    python -m benchmarks.coverage [--jobs 240] [any setting, such as classifier=knn]

Every job is a default run on generated rows. A third of them have labels that are pure noise.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, roc_auc_score

from benchmarks.generated import KINDS, generate
from benchmarks.markdown import print_table
from swarm_ray import select
from swarm_ray.report.verdict import findings

ROWS = (60, 100, 150, 300, 600, 1000, 2000, 5000)
SHARES = (0.2, 0.2, 0.15, 0.15, 0.15, 0.08, 0.04, 0.03)  # most are small, where intervals fail


def measure(settings, seed, number):
    kind, noise = list(KINDS)[number % len(KINDS)], number // len(KINDS) % 3 == 2
    n_rows = int(np.random.default_rng(number).choice(ROWS, p=SHARES))
    job = generate(kind, n_rows, seed + number, noise)
    run = select(job.X, job.y, n_jobs=1, verbose=False, **settings)
    held_out, said = run.result["held_out"], " ".join(findings(run.result))
    if held_out["metric"] == "roc_auc":
        fresh = roc_auc_score(job.fresh_y, run.scores(job.fresh_X)[:, 1])
    else:
        fresh = accuracy_score(job.fresh_y, run.predict(job.fresh_X).astype(int))
    low, high = held_out["value_interval"]
    return {
        "kind": kind,
        "rows": n_rows,
        "noise": noise,
        "held": low <= fresh <= high,
        "bias": held_out["value"] - fresh,
        "width": high - low,
        "helped": "selection helped" in said,
    }


def summary(name, jobs):
    noise = jobs[jobs["noise"]]
    figures = (
        f"{jobs['held'].mean():.1%}",
        f"{jobs['bias'].mean():+.3f}",
        f"{jobs['width'].mean():.3f}",
    )
    return name, len(jobs), *figures, f"{noise['helped'].sum()} of {len(noise)}"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--jobs", type=int, default=240)
    parser.add_argument("--seed", type=int, default=2000)
    parser.add_argument("settings", nargs="*")
    given = parser.parse_args()
    settings = dict(each.split("=") for each in given.settings)
    with ProcessPoolExecutor() as pool:
        jobs = pd.DataFrame(pool.map(partial(measure, settings, given.seed), range(given.jobs)))
    sizes = pd.cut(jobs["rows"], [0, 150, 600, 5000], labels=["60 to 150", "300 to 600", "more"])
    groups = [
        *jobs.groupby("kind", sort=False),
        *((f"{n} rows", j) for n, j in jobs.groupby(sizes)),
    ]
    header = ["Jobs", "Count", "Interval holds", "Mean error", "Mean width", '"Helped" on noise']
    print_table(header, [summary(*group) for group in [*groups, ("**all**", jobs)]])


if __name__ == "__main__":
    main()
