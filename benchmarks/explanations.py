"""`Run.explain` beside shap's model-agnostic explainer, on default blends of eight features.

    python -m benchmarks.explanations

Both explain the same rows through the same model, on one thread. The truth is every coalition's
mean over all the training rows. An error is the root mean square, as a share of the effects' own.
"""

import time
from typing import Any

import numpy as np
import pandas as pd
import shap

from benchmarks.datasets import DATA
from benchmarks.markdown import print_table
from swarm_ray import select

TABLES = ("tables/magic", "tables/spambase", "jobs/california", "jobs/pol", "jobs/ozone")
TRAINING_ROWS, EXPLAINED_ROWS, TIMED_ROWS = 1000, 5, 100


def compare(name: str) -> list[str]:
    table = pd.read_csv(DATA / f"{name}.csv.gz").sample(frac=1, random_state=0)
    run = select(table[:TRAINING_ROWS], min_features=8, max_features=8, assess="none", n_jobs=1)
    training, new = table[run.selected][:TRAINING_ROWS], table[run.selected][TRAINING_ROWS:]

    def output(values: np.ndarray) -> np.ndarray:
        scores = run.scores(pd.DataFrame(values, columns=run.selected))
        if not run.classes:
            return scores[:, 0]
        return sign * np.log(scores[:, 1] / scores[:, 0])

    def by_shap(n_background: int, rows: pd.DataFrame) -> np.ndarray:
        masker = shap.maskers.Independent(training.to_numpy(float), max_samples=n_background)
        return shap.Explainer(output, masker)(rows.to_numpy(float), silent=True).values

    def ours(rows: pd.DataFrame) -> np.ndarray:
        return run.explain(rows).filter(like="effect_").to_numpy()

    def seconds_per_row(explain: Any, count: int) -> float:
        start = time.process_time()
        explain(new[:count])
        return (time.process_time() - start) / count

    rows, sign = new[:EXPLAINED_ROWS], 1
    first = run.explain(rows[:1]).filter(regex="^(baseline|effect_)").sum(axis=1).iloc[0]
    sign = np.sign(first * output(rows[:1].to_numpy())[0])  # shap explains the same class
    truth = by_shap(TRAINING_ROWS, rows)
    errors = [
        np.sqrt(np.mean((each - truth) ** 2) / np.mean(truth**2))
        for each in (ours(rows), by_shap(100, rows))
    ]
    own = seconds_per_row(ours, TIMED_ROWS)
    rival = seconds_per_row(lambda rows: by_shap(100, rows), EXPLAINED_ROWS)
    times = [f"{1000 * own:.1f}", f"{1000 * rival:.0f}", f"{rival / own:.0f}x"]
    return [name.partition("/")[2], *times, *(f"{each:.1%}" for each in errors)]


if __name__ == "__main__":
    header = ["Table", "Ours, ms a row", "shap", "Ratio", "Our error", "shap's"]
    print_table(header, map(compare, TABLES))
