"""The splits of any splitter, laid out so that one pass over the rows serves many folds."""

from dataclasses import dataclass

import numpy as np

from swarm_ray.core.objective import Splits

TRAIN_ONLY = -1  # trains every fold of the round
UNUSED = -2


@dataclass(frozen=True)
class Folds:
    """Folds in rounds. Within a round, a row is tested by at most one fold and trains the others.

    K-fold is one round, repeated K-fold is one round a repeat, and a hold-out or a shuffle split is
    a round of its own.
    """

    fold_of_row: np.ndarray  # int32 (rounds, rows): the fold that tests it, TRAIN_ONLY or UNUSED
    first_fold: np.ndarray  # int32 (rounds + 1): round r has folds first_fold[r]:first_fold[r + 1]

    @property
    def n_rounds(self) -> int:
        return len(self.fold_of_row)

    @property
    def n_folds(self) -> int:
        return int(self.first_fold[-1])

    def in_round(self, index: int) -> range:
        return range(self.first_fold[index], self.first_fold[index + 1])

    def split(self, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """The training rows and the test rows of one fold."""
        roles = self.fold_of_row[np.searchsorted(self.first_fold, fold, side="right") - 1]
        return np.flatnonzero((roles != fold) & (roles != UNUSED)), np.flatnonzero(roles == fold)

    def class_counts(self, y: np.ndarray, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
        """Training rows and test rows, each counted by (fold, class)."""
        train = np.empty((self.n_folds, n_classes), np.int64)
        test = np.zeros_like(train)
        for roles, first, end in zip(
            self.fold_of_row, self.first_fold[:-1], self.first_fold[1:], strict=True
        ):
            np.add.at(test, (roles[roles >= 0], y[roles >= 0]), 1)
            used = np.bincount(y[roles != UNUSED], minlength=n_classes)
            train[first:end] = used - test[first:end]
        return train, test


def lay_out(splits: Splits, n_rows: int) -> Folds | None:
    """None if a fold uses some row twice, as a bootstrap does."""
    rounds: list[np.ndarray] = []
    first_fold = []
    for fold, (train, test) in enumerate(splits):
        used = np.zeros(n_rows, bool)
        used[train] = used[test] = True
        if used.sum() != len(train) + len(test):
            return None
        same_rows = bool(rounds) and np.array_equal(used, rounds[-1] != UNUSED)
        if not (same_rows and (rounds[-1][test] == TRAIN_ONLY).all()):
            rounds.append(np.where(used, TRAIN_ONLY, UNUSED).astype(np.int32))
            first_fold.append(fold)
        rounds[-1][test] = fold
    return Folds(np.array(rounds), np.array([*first_fold, len(splits)], np.int32))
