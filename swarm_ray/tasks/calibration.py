"""Whether predictions mean what they say, as Van Calster and others (2019) measure it.

These figures judge a finished model. `Loss.fit_calibration`, which mends one, is more cautious.
"""

from collections.abc import Callable
from typing import TypedDict

import numpy as np

MOST_BINS, ROWS_IN_BIN = 10, 20
MOST_FITTED_ROWS = 200_000  # two coefficients need no more
SUREST = 1e-6  # a chance of 0 or 1 has no log odds

# From outputs on the link's scale: the summed loss, and each row's gradient and curvature.
NewtonTerms = Callable[[np.ndarray], tuple[float, np.ndarray, np.ndarray]]


class CalibrationBin(TypedDict):
    """Of rows with similar predictions: chances of an outcome, or the target's numbers."""

    predicted: float
    observed: float
    rows: int


class CalibrationSummary(TypedDict):
    """Predicted against observed. A slope of 1 and an intercept of 0 are perfect.

    The outcome is the positive one of two classes, being right among more, or the event by the
    horizon. The two figures are on the link's scale: log odds, logarithms, or the target's unit.
    """

    slope: float | None  # below 1, the predictions are too extreme; None if no slope fits
    intercept: float | None  # with the slope held at 1; above 0, the predictions are too low
    bins: list[CalibrationBin]  # from the lowest predictions to the highest


def calibration_bins(
    predicted: np.ndarray, weights: np.ndarray, observe: Callable[[np.ndarray], float]
) -> list[CalibrationBin]:
    """Of about equal size, with tied rows together. `observe` gets the rows of one."""
    count = int(np.clip(len(predicted) // ROWS_IN_BIN, 2, MOST_BINS))
    edges = np.quantile(predicted, np.arange(1, count) / count)
    places = edges.searchsorted(predicted)
    return [
        CalibrationBin(
            predicted=float(np.average(predicted[rows], weights=weights[rows])),
            observed=float(observe(rows)),
            rows=len(rows),
        )
        for place in range(count)
        if len(rows := np.flatnonzero(places == place))
    ]


def to_fit(*columns: np.ndarray) -> list[np.ndarray]:
    """The same random rows of each, if they are many."""
    if (n_rows := len(columns[0])) <= MOST_FITTED_ROWS:
        return list(columns)
    rows = np.flatnonzero(np.random.default_rng(0).random(n_rows) < MOST_FITTED_ROWS / n_rows)
    return [column[rows] for column in columns]


def of_chances(chances: np.ndarray, hits: np.ndarray, weights: np.ndarray) -> CalibrationSummary:
    """By logistic regression of what happened on the log odds that it was given."""

    bins = calibration_bins(
        chances, weights, lambda rows: np.average(hits[rows], None, weights[rows])
    )
    return _logistic(bins, *to_fit(chances, hits, weights))


def _logistic(
    bins: list[CalibrationBin], chances: np.ndarray, hits: np.ndarray, weights: np.ndarray
) -> CalibrationSummary:
    def terms(outputs: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        odds = np.exp(outputs.clip(-40, 40))
        fitted, losses = odds / (1 + odds), np.log1p(odds) - hits * outputs.clip(-40, 40)
        return (weights * losses).sum(), weights * (fitted - hits), weights * fitted / (1 + odds)

    if hits.all() or not hits.any():
        return CalibrationSummary(slope=None, intercept=None, bins=bins)
    bounded = chances.clip(SUREST, 1 - SUREST)
    logits = np.log(bounded / (1 - bounded))
    is_separated = logits[hits].min() >= logits[~hits].max()  # the best slope is then infinite
    slope = None if is_separated else fitted_slope(terms, logits)
    return CalibrationSummary(slope=slope, intercept=fitted_intercept(terms, logits), bins=bins)


def least_squares_slope(predicted: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float | None:
    if not np.ptp(predicted):
        return None
    centred = predicted - np.average(predicted, weights=weights)
    deviations = y - np.average(y, weights=weights)
    return float(np.sum(weights * centred * deviations) / np.sum(weights * centred**2))


def fitted_slope(terms: NewtonTerms, outputs: np.ndarray) -> float | None:
    if not np.ptp(outputs):
        return None
    change = _newton(terms, outputs, np.array([outputs - outputs.mean(), np.ones(len(outputs))]))
    return None if change is None else 1 + change


def fitted_intercept(terms: NewtonTerms, outputs: np.ndarray) -> float | None:
    return _newton(terms, outputs, np.ones((1, len(outputs))))


def _newton(terms: NewtonTerms, offset: np.ndarray, design: np.ndarray) -> float | None:
    """The first coefficient of a linear model beside an offset; None if it does not settle."""
    coefficients, step, lowest = np.zeros(len(design)), np.zeros(len(design)), np.inf
    for _ in range(60):
        loss, gradients, curvatures = terms(offset + coefficients @ design)
        if loss <= lowest:
            hessian = (design * curvatures) @ design.T
            if not (np.isfinite(hessian).all() and np.linalg.det(hessian) > 0):
                return None
            lowest, step = loss, np.linalg.solve(hessian, design @ gradients)
            step /= max(np.abs(step).max() / 2, 1)
            coefficients -= step
        else:  # the step overshot, so take half of it back
            step /= 2
            coefficients += step
        if np.abs(step).max() < 1e-4:
            return float(coefficients[0])
    return None
