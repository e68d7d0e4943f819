"""`guided` against its rivals on the numeric tables: 5-NN accuracy on held-out rows.

Results are kept in `build/quality`; delete that folder to measure again.
"""

import warnings

import numpy as np

from benchmarks.datasets import NUMERIC_TABLES
from benchmarks.markdown import print_table
from benchmarks.problems import search
from benchmarks.quality_rivals import RIVALS, results
from swarm_ray.config import Settings
from swarm_ray.engine import Engine


def select(values, y, seed, engine=Engine, **settings):
    """The columns that the command line would pick."""
    options = Settings(seed=seed, backend="inline", **{"classifier": "knn"} | settings)
    return search(values, y, options, engine(options)).features


def main():
    methods = {"guided": select, **RIVALS, "genetic": None}  # genetic needs its own environment
    found = {
        method: [results(method, name, picker) for name in NUMERIC_TABLES]
        for method, picker in methods.items()
    }
    found = {
        method: [np.array(splits) for splits in sets]
        for method, sets in found.items()
        if all(map(all, sets))
    }
    accuracy = {method: [s[:, 0].mean() for s in sets] for method, sets in found.items()}
    size = {method: [np.median(s[:, 1]) for s in sets] for method, sets in found.items()}
    rows = []
    for at, name in enumerate(NUMERIC_TABLES):
        lead = 100 * (found["guided"][at] - found["all"][at])[:, 0]
        error = lead.std(ddof=1) / np.sqrt(len(lead))
        cells = [f"{accuracy[method][at]:.3f} ({size[method][at]:.0f})" for method in found]
        rows.append([name, *cells, f"{lead.mean():+.1f} ± {error:.1f}"])
    summary = [f"{np.mean(accuracy[m]):.3f} ({np.median(size[m]):.0f})" for m in found]
    rows.append(["mean (median)", *summary, ""])
    print_table(["Set", *found, "guided − all, points"], rows)
    for method in list(found)[1:]:
        lead = np.mean(accuracy["guided"]) - np.mean(accuracy[method])
        print(f"guided leads {method} by {100 * lead:.2f} points")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
