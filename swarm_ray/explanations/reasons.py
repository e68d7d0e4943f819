"""A row's largest effects, in words."""

from collections.abc import Mapping
from typing import Any

import numpy as np

N_REASONS = 3
LONGEST_VALUE = 40  # characters


def reasons(
    effects: np.ndarray, names: list[str], cells: Mapping[str, np.ndarray], subjects: list[str]
) -> np.ndarray:
    """(rows, `N_REASONS`), such as "debt = 0.82 raises the chance of default".

    `cells` has the rows' raw values, for the features that are whole columns. `subjects` says for
    each row what is raised or lowered. A feature with no effect gives no reason.
    """
    leading = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :N_REASONS]
    sizes = np.take_along_axis(effects, leading, axis=1)
    words = np.full((len(effects), N_REASONS), "", object)
    for feature in np.unique(leading).tolist():
        rows, ranks = np.nonzero((leading == feature) & (sizes != 0))
        name, verbs = names[feature], np.where(sizes[rows, ranks] > 0, "raises", "lowers").tolist()
        values = cells[name][rows].tolist() if name in cells else [None] * len(rows)
        words[rows, ranks] = [
            f"{_fact(name, value)} {verb} {subjects[row]}"
            for value, verb, row in zip(values, verbs, rows.tolist(), strict=True)
        ]
    return words


def _fact(name: str, value: Any) -> str:
    if value is None:
        return f'"{name}"'
    if value == "" or value != value:
        return f"{name} (missing)"
    if isinstance(value, str):
        is_long = len(value) > LONGEST_VALUE
        return f"{name} = {value[:LONGEST_VALUE]}{'…' * is_long}"
    return f"{name} = {value:.12g}"
