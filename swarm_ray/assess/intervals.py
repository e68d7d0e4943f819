"""95% intervals for scores that are weighted means over rows.

`units` numbers the independent pieces of evidence: a row that several outer rounds test, or the
rows of one patient, count once.
"""

import numpy as np

Z = 1.959964


def row_weights(y: np.ndarray, balanced: bool) -> np.ndarray:
    """Weights under which the mean of right answers is the accuracy, or the balanced accuracy."""
    weights = 1 / np.bincount(y)[y] if balanced else np.ones(len(y))
    return weights / weights.sum()


def share_interval(right: np.ndarray, weights: np.ndarray, units: np.ndarray) -> list[float]:
    """Wilson's interval, at Kish's effective number of units."""
    share = float(weights @ right)
    n = 1 / np.sum(np.bincount(units, weights) ** 2)
    centre = (share + Z**2 / (2 * n)) / (1 + Z**2 / n)
    reach = Z * np.sqrt(max(share * (1 - share), 0) / n + Z**2 / (4 * n**2)) / (1 + Z**2 / n)
    return [float(np.clip(centre - reach, 0, 1)), float(np.clip(centre + reach, 0, 1))]


def difference_interval(
    right: np.ndarray, other: np.ndarray, weights: np.ndarray, units: np.ndarray
) -> list[float]:
    """For the lead of one method over another on the same rows."""
    lead = right.astype(float) - other
    mean = float(weights @ lead)
    reach = Z * float(np.linalg.norm(np.bincount(units, weights * (lead - mean))))
    return [mean - reach, mean + reach]
