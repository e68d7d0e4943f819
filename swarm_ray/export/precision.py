"""The graph's inputs are float32, and the model was fitted in float64."""

from collections.abc import Iterator

import numpy as np

from swarm_ray.data.table import listed
from swarm_ray.features import Encoder
from swarm_ray.learners.base import State
from swarm_ray.learners.fitted import under

COARSE = 0.01  # a step of float32 that is this share of a column's spread changes predictions


def float32_thresholds(thresholds: np.ndarray) -> np.ndarray:
    """Those that send a float32 the way that its shortest decimal form goes in float64.

    A new 0.2 lies on the threshold between 0.1 and 0.3, and rounding must not decide its side.
    """
    with np.errstate(over="ignore"):
        rounded = thresholds.astype(np.float32)
    goes_left = rounded.astype(str).astype(float) <= thresholds
    return np.where(goes_left, rounded, np.nextafter(rounded, np.float32(-np.inf)))


def precision_notes(encoder: Encoder, state: State) -> list[str]:
    names = [name for part in encoder.parts for name in part.names for _ in range(part.width)]
    blurred = dict.fromkeys(
        names[column]
        for column, center, spread in _spreads(state)
        if np.spacing(np.float32(abs(center))) > COARSE * spread > 0
    )
    if not blurred:
        return []
    return [
        f"The inputs are float32, whose seven digits blur the values of {listed(list(blurred))}, "
        "so predictions may differ. Subtract a constant from such a column, and run again."
    ]


def _spreads(state: State) -> Iterator[tuple[int, float, float]]:
    """A column, where its values lie and how far apart, as far as the model shows that."""
    model, spreads = under("model.", state), 1 / state["scale"]
    if "neighbors" in model:  # KNN tells rows apart within the width of a neighbourhood
        spreads *= (model["neighbors"] / len(model["y"])) ** (1 / len(spreads))
    yield from zip(range(len(spreads)), state["center"], spreads, strict=True)
    for number in range(len(model.get("calibrations", []))):
        yield from _spreads(under(f"{number}.", model))
    if "threshold" in model:
        is_split = (model["column"] >= 0) & np.isfinite(model["threshold"])
        for column in np.unique(model["column"][is_split]):
            thresholds = model["threshold"][is_split & (model["column"] == column)]
            yield column, thresholds.mean(), np.ptp(thresholds)
