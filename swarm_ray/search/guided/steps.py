"""Add, drop and swap steps from one subset.

A generation measures single flips, then joins the most promising: on many rows their effects
nearly add up, so one generation can move many features.
"""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from swarm_ray.core.objective import Scores
from swarm_ray.search.base import Rounds
from swarm_ray.search.guided.automata import Automata
from swarm_ray.search.guided.fitness import Fitness, paired_errors
from swarm_ray.search.space import SubsetSpace

FLIPS = 128  # measured in one generation
JOINED = (1, 2, 3, 4, 6, 8, 12, 16)  # how many flips one step may join
PAIRED = 3  # the best few adds and drops are also tried in every pair
WARY_ERRORS = 2  # paired standard errors that a step must gain, where luck gives many a small gain


@dataclass(frozen=True)
class Position:
    bits: np.ndarray  # over the pool
    scores: Scores  # of this one subset


class Stepper:
    """Climbs within `pool`: positions among the free features, the best ranked first."""

    def __init__(
        self,
        start: Position,
        pool: np.ndarray,
        space: SubsetSpace,
        fitness: Fitness,
        automata: Automata,
        moves: int,
        is_wary: bool = False,
    ) -> None:
        self.current, self._is_wary = start, is_wary
        self._pool, self._space, self._room, self._n_kept = pool, space, space.room, len(space.keep)
        self._fitness = fitness
        self._moves_left = moves if space.room else 0
        self._automata = automata
        self._gains = np.full(len(start.bits), -np.inf)  # of each feature's last flip
        self._untried = np.ones(len(start.bits), bool)  # since the last step
        self._idle = 0

    @property
    def has_settled(self) -> bool:
        patience = max(4, len(self._pool) // FLIPS)
        return self._moves_left <= 0 or not self._untried.any() or self._idle >= patience

    def _masks(self, pool_bits: np.ndarray) -> np.ndarray:
        masks = np.zeros((len(pool_bits), self._space.n_features), bool)
        masks[:, self._space.keep], masks[:, self._space.free[self._pool]] = True, pool_bits
        return masks

    def generation(self) -> Rounds:
        """Two batches, no more: workers wait at the end of each."""
        singles = yield from self._measure_flips()
        joined = yield from self._try(self._joined_flips())
        self._take_best(singles + joined)

    def _measure_flips(self) -> Generator[np.ndarray, Scores, list[Position]]:
        bits = self.current.bits
        count = min(FLIPS, self._moves_left * 2 // 3 + 1)  # the rest is for joining them
        due = self._automata.next_due(np.flatnonzero(self._untried), count)
        self._untried[due] = False
        drops, adds = due[bits[due]], due[~bits[due]]
        # A full subset takes newcomers in place of its weakest member.
        leaving = self._by_gain(bits)[: int(len(adds) > 0 and bits.sum() == self._room)]
        can_drop = bits.sum() > self._space.fewest
        drops = np.concatenate([leaving, np.setdiff1d(drops, leaving)]) if can_drop else drops[:0]
        tried = yield from self._try([*drops[:, None], *(np.append(leaving, add) for add in adds)])
        without_leaver = tried[0] if can_drop and len(leaving) else self.current
        self._learn(drops, self.current, tried[: len(drops)])
        self._learn(adds, without_leaver, tried[len(drops) :])
        return tried

    def _learn(self, features: np.ndarray, base: Position, flipped: list[Position]) -> None:
        features = features[: len(flipped)]  # the budget may have cut the batch short
        self._gains[features] = gains = self._gains_over(base, flipped)
        self._automata.learn(features, hurt=gains <= 0)

    def _try(self, flips: list[np.ndarray]) -> Generator[np.ndarray, Scores, list[Position]]:
        batch = _flipped(self.current.bits, flips)
        is_large_enough = batch.sum(axis=1) >= self._space.fewest
        batch = batch[is_large_enough & (batch.sum(axis=1) <= self._room)][: self._moves_left]
        self._moves_left -= len(batch)
        if not len(batch):
            return []
        scores = yield self._masks(batch)
        return [Position(row, scores[at : at + 1]) for at, row in enumerate(batch)]

    def _joined_flips(self) -> list[np.ndarray]:
        bits = self.current.bits
        adds, drops = self._by_gain(~bits), self._by_gain(bits)
        helpful = self._by_gain(self._gains > 0)
        spare = self._room - len(drops)
        flips = [np.array([add, drop]) for add in adds[:PAIRED] for drop in drops[:PAIRED]]
        for count in JOINED:
            if count <= len(helpful):
                best = helpful[:count]
                added, dropped = (~bits[best]).sum(), bits[best].sum()
                flips.append(np.concatenate([adds[:added], drops[: max(dropped, added - spare)]]))
        unique = {np.sort(flip).tobytes(): flip for flip in flips}
        return list(unique.values())

    def _by_gain(self, among: np.ndarray) -> np.ndarray:
        features = np.flatnonzero(among)[::-1]  # of equals, the worst ranked goes first
        return features[np.argsort(-self._gains[features], kind="stable")]

    def _gains_over(self, base: Position, others: list[Position]) -> np.ndarray:
        subsets = [base, *others]
        scores = Scores(np.concatenate([subset.scores.values for subset in subsets]))
        by_fold = self._fitness.by_fold(scores)
        levels = by_fold.mean(axis=1)
        sizes = np.array([subset.bits.sum() for subset in subsets]) + self._n_kept
        fitnesses = levels - self._fitness.charge(sizes, levels[0])
        if self._is_wary:  # a lucky gain comes from few of the folds
            fitnesses -= WARY_ERRORS * paired_errors(by_fold - by_fold[0])
        return np.nan_to_num(fitnesses[1:] - fitnesses[0], nan=-np.inf)

    def _take_best(self, tried: list[Position]) -> None:
        self._idle += 1
        if not tried:
            return
        gains = self._gains_over(self.current, tried)
        if gains.max() > 0:
            best = tried[gains.argmax()]
            moved = best.bits != self.current.bits
            self._gains[moved] = -np.abs(self._gains[moved])
            self._untried[:] = ~moved
            self.current, self._idle = best, 0


def _flipped(bits: np.ndarray, flips: list[np.ndarray]) -> np.ndarray:
    batch = np.tile(bits, (len(flips), 1))
    for row, features in zip(batch, flips, strict=True):
        row[features] ^= True
    return batch
