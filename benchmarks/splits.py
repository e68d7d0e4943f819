"""Which split generated jobs get, and how far a 5-NN's estimate is from its score on fresh rows.

python -m benchmarks.splits [SEEDS]
"""

import sys

import numpy as np
from sklearn.metrics import recall_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import generated, markdown
from benchmarks.problems import problem_of
from swarm_ray.config.assess import AssessOptions
from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.resampling import choose_resampling

SIZES = (60, 200, 600, 2000, 5000)
SCORED_SIZE = 600


def predict(X, y, new):
    return make_pipeline(StandardScaler(), KNeighborsClassifier()).fit(X, y).predict(new)


def balanced(y, predicted):
    return recall_score(y, predicted, labels=np.unique(y), average="macro")


def estimate(job, resampling):
    splits = resampling.folds(5, 0)
    predicted = [predict(job.X[train], job.y[train], job.X[test]) for train, test in splits]
    return balanced(np.concatenate([job.y[test] for _, test in splits]), np.concatenate(predicted))


def choose(job, split="auto"):
    return choose_resampling(
        FeatureMatrix(job.X), problem_of(job.X, job.y).target, AssessOptions(split=split)
    )


def main(n_seeds=10):
    sizes = (f"Not shuffled, {size:,} rows" for size in SIZES)
    markdown.heading("Jobs", *sizes, "Shuffled less fresh", "Default less fresh")
    for kind in generated.KINDS:
        counts, errors = [], []
        for size in SIZES:
            jobs = [generated.generate(kind, size, seed, seed % 2 == 1) for seed in range(n_seeds)]
            counts.append(sum(choose(job).kind != "shuffled" for job in jobs))
            for job in jobs if size == SCORED_SIZE else []:
                fresh = balanced(job.fresh_y, predict(job.X, job.y, job.fresh_X))
                errors.append([estimate(job, choose(job, s)) - fresh for s in ("shuffled", "auto")])
        bias = (f"{error:+.3f}" for error in np.mean(errors, axis=0))
        markdown.row(kind, *(f"{count} of {n_seeds}" for count in counts), *bias)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
