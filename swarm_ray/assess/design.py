"""Which rows are held out, and which class counts as positive."""

import numpy as np

from swarm_ray.config.assess import AssessOptions
from swarm_ray.errors import InputError, did_you_mean
from swarm_ray.objective import Splits
from swarm_ray.resampling.folds import holdout, stratified_folds


def resampling_method(options: AssessOptions, n_rows: int) -> str | None:
    """How the whole job is repeated on parts of the training rows, if it is."""
    if options.assess in ("nested", "holdout"):
        return options.assess
    if options.assess == "none" or options.test:
        return None
    return "holdout" if n_rows > options.outer.holdout_rows else "nested"


def outer_splits(
    options: AssessOptions, y: np.ndarray, groups: np.ndarray | None, seed: int
) -> Splits:
    method, outer = resampling_method(options, len(y)), options.outer
    if method is None:
        return []
    if method == "holdout":
        return holdout(y, outer.holdout_share, seed, groups)
    repeats = outer.repeats or (3 if len(y) < 200 else 2 if len(y) < 500 else 1)
    return stratified_folds(y, outer.folds, seed, groups, repeats)


def is_skewed(y: np.ndarray) -> bool:
    """Whether the largest class is over twice the smallest."""
    counts = np.unique(y, return_counts=True)[1]
    return bool(counts.max() > 2 * counts.min())


def positive_class(label: str | None, classes: list[str], y: np.ndarray) -> int | None:
    """The code of the class to detect: the named one, else the rarer. None past two classes."""
    if len(classes) != 2:
        if label is not None:
            raise InputError(f"--positive needs two classes, but the data has {len(classes)}")
        return None
    if label is None:
        return int(np.mean(y) <= 0.5)
    if label not in classes:
        known = f"{classes[0]!r} and {classes[1]!r}{did_you_mean(label, classes)}"
        raise InputError(f"--positive {label!r} is not a class; the classes are {known}")
    return classes.index(label)
