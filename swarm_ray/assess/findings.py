"""Things about the data that change how a score should be read."""

import numpy as np

from swarm_ray.assess.curve import Evaluate
from swarm_ray.matrix import FeatureMatrix

_SUSPECTS = 10  # the best-ranked features are tried alone
_GIVEAWAY = 0.03  # a feature alone leaves at most this share of a blind guess's errors
_MOST_NAMED = 5


def small_classes(classes: list[str], y: np.ndarray, n_folds: int) -> list[str]:
    counts = np.bincount(y)
    small = [f"{classes[code]!r} ({counts[code]})" for code in np.flatnonzero(counts < n_folds)]
    if not small:
        return []
    more = f" and {len(small) - _MOST_NAMED} more" if len(small) > _MOST_NAMED else ""
    return [
        f"Classes with fewer rows than the {n_folds} folds are missing from some folds, and "
        f"their scores are rough: {', '.join(small[:_MOST_NAMED])}{more}."
    ]


def shared_rows(train_keys: np.ndarray, test_keys: np.ndarray) -> list[str]:
    shared = int(np.isin(test_keys, train_keys).sum())
    if not shared:
        return []
    return [
        f"{shared:,} of the {len(test_keys):,} test rows are also in the training data, "
        "which can flatter the test score."
    ]


def giveaways(
    evaluate: Evaluate, ranking: np.ndarray, y: np.ndarray, names: list[str]
) -> list[str]:
    suspects = ranking[:_SUSPECTS]
    errors = 1 - evaluate(suspects[:, None] == np.arange(len(names))).score
    blind_error = 1 - np.bincount(y).max() / len(y)
    found = suspects[(errors >= 0) & (errors <= _GIVEAWAY * blind_error)][:_MOST_NAMED]
    if not len(found):
        return []
    return [
        f"{' or '.join(repr(names[feature]) for feature in found)} alone predicts the label almost "
        "perfectly. If a column would not be known at prediction time, leave it out with --ignore."
    ]


def empty_share(selected: FeatureMatrix) -> float:
    """The share of sparse rows that have none of the selected features."""
    return float(np.mean(np.diff(selected.values.indptr) == 0))


def empty_documents(share: float | None) -> list[str]:
    if not share:
        return []
    return [
        f"{share:.1%} of the training documents have none of the selected terms; such a "
        "document gets the commonest class among them."
    ]


def leading_classes(matrix: FeatureMatrix, y: np.ndarray) -> list[int | None]:
    """For each feature of one column, the class in which its mean is highest."""
    from scipy.sparse import csr_array

    rows = np.arange(len(y))
    means = csr_array((1 / np.bincount(y)[y], (y, rows))) @ matrix.values
    leaders = np.asarray(means.argmax(axis=0)).ravel()
    widths = np.bincount(matrix.column_owners())
    starts = np.cumsum(widths) - widths
    return [int(leaders[at]) if n == 1 else None for at, n in zip(starts, widths, strict=True)]
