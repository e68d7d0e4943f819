"""What passes between a search, the engine and the code that scores candidates."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

Splits = list[tuple[np.ndarray, np.ndarray]]  # (training rows, test rows) for each fold


@dataclass(frozen=True)
class Scores:
    """The scores of a batch of candidates. Higher is better; an empty mask scores NaN."""

    values: np.ndarray  # float64 (candidates, 2, folds): the score, then a smoother criterion

    @property
    def folds(self) -> np.ndarray:
        return self.values[:, 0]

    @property
    def smooth_folds(self) -> np.ndarray:
        return self.values[:, 1]

    @property
    def score(self) -> np.ndarray:
        return self.folds.mean(axis=1)

    @property
    def smooth(self) -> np.ndarray:
        return self.smooth_folds.mean(axis=1)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "Scores":
        """The candidates picked by a slice, an index array or a mask."""
        return Scores(self.values[rows])


class Objective(Protocol):
    """Scores candidates. Its arrays are shared read-only between workers.

    An objective may also have `releases_gil = True`. That promises that `evaluate` spends its time
    in compiled code and is safe on several threads at once, so it needs no worker processes.

    It may have `separate_folds`, its number of folds if each costs the same alone as with the
    others. Then `on_folds(folds)` gives an objective that scores only that range of them.

    It may have `batch_size`, if it scores that many candidates together in about the time of half
    as many. The engine then cuts a batch into smaller pieces only to occupy idle workers.
    """

    @property
    def memory_bytes(self) -> int:
        """The most working memory that `evaluate` needs, beyond the shared arrays."""

    def evaluate(self, candidates: np.ndarray) -> Scores:
        """Score each row, a bool mask or a position, whatever else is in the batch."""
