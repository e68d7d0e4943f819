"""What each kind of column becomes."""

import numpy as np

from swarm_ray.data.names import names_id
from swarm_ray.data.numerals import LARGEST_NUMBER
from swarm_ray.features.blocks.absence import Absence
from swarm_ray.features.blocks.amounts import Amounts
from swarm_ray.features.blocks.calendar import Calendar
from swarm_ray.features.blocks.column import Column
from swarm_ray.features.blocks.component import Fitted
from swarm_ray.features.blocks.cross_fitting import CLEAR, CrossFitting
from swarm_ray.features.blocks.date_parts import DateParts
from swarm_ray.features.blocks.level_means import LevelMeans
from swarm_ray.features.blocks.word_scores import WordScores
from swarm_ray.features.columns import MOST_ONE_HOT, LevelCodes, Numbers, Transformer
from swarm_ray.features.limits import Limits

MOST_BINS = 32
LEVELS_IN_A_BIN = 3
LEAST_ROUGHNESS = 1 / 3  # of what a code's levels explain, the share that bins of them cannot


def fit_components(
    column: Column, plain: Transformer, target: CrossFitting, keep_missing: bool, limits: Limits
) -> list[Fitted]:
    """`plain` is the column's transformer so far. With no components, it stays as it is."""
    fitted: list[Fitted | None] = []
    if column.role in ("category", "text"):
        if isinstance(plain, LevelCodes):
            fitted.append(LevelMeans.fit(column, target))
            if not limits.is_scorecard:
                fitted.append(WordScores.fit(column, target))
        if not names_id(column.name):  # an id's number tells only how the rows were sorted
            fitted.append(Amounts.fit(column, target))
        if isinstance(plain, LevelCodes) and not any(fitted):
            return [LevelMeans.of_no_level(column)]
    else:
        if column.name not in limits.directions:
            fitted += _without_order(column, target, limits.is_scorecard)
        if isinstance(plain, Numbers) and not keep_missing:
            low, high = plain.bounds or ([-LARGEST_NUMBER], [LARGEST_NUMBER])
            fitted.append(Absence.fit(column, target, (low[0], high[0])))
    return [each for each in fitted if each]


def _without_order(column: Column, target: CrossFitting, is_scorecard: bool) -> list[Fitted | None]:
    """What a number or a date may say beside its size."""
    if column.role == "date" and is_scorecard:
        return [DateParts.fit(column, target)]
    return [
        LevelMeans.fit(column, target) if _holds_codes(column, target, is_scorecard) else None,
        Calendar.fit(column, target) if column.role == "date" else None,
    ]


def _holds_codes(column: Column, target: CrossFitting, is_scorecard: bool) -> bool:
    """Whether whole numbers, or days, say clearly more as levels than as bins, as postcodes do."""
    first = column.numbers[:1000]
    if column.role == "number" and (first > np.floor(first)).any():
        return False
    distinct, codes = np.unique(np.floor(column.numbers), return_inverse=True)
    n_rows = len(codes)
    if not MOST_ONE_HOT < len(distinct) < 0.9 * n_rows:
        return False
    # A scorecard's ranges hold equal shares of the rows, and so can follow a skewed count.
    ranks = np.bincount(codes).cumsum()[codes] - 1 if is_scorecard else codes
    bins = ranks * min(len(distinct) // LEVELS_IN_A_BIN, MOST_BINS) // (ranks.max() + 1)
    (by_level, n_levels), (by_bin, n_bins) = target.explained(codes), target.explained(bins)
    # The F-test of levels within bins. Each level explains this much by chance.
    chance, n_more = (1 - by_level) / (n_rows - n_levels), n_levels - n_bins
    gain = by_level - by_bin - chance * n_more
    error = chance * np.sqrt(2 * n_more * (1 + n_more / (n_rows - n_levels)))
    return gain > max(CLEAR * error, LEAST_ROUGHNESS * (by_level - chance * n_levels))
