"""The stages of the `guided` search."""

from collections.abc import Generator, Iterable

import numpy as np

from swarm_ray.config.search import SearchOptions
from swarm_ray.objective import Scores
from swarm_ray.search.base import Rounds, RoundSearch
from swarm_ray.search.front import Front, Point, sizes
from swarm_ray.search.guided.effort import affords_trials, default_moves
from swarm_ray.search.guided.merit import Merit
from swarm_ray.search.guided.steps import Stepper, Subset
from swarm_ray.search.guided.survey import appraise, ladder
from swarm_ray.search.guided.trials import Trial, TrialSpace
from swarm_ray.search.space import SubsetSpace

SMALLEST_POOL = 100
POOL_RATIO = 4  # features that steps may use, for each one in the starting subset


class GuidedSearch(RoundSearch):
    """Surveys prefixes of several rankings, picks one on held-out folds, and steps from there."""

    def __init__(self, options: SearchOptions, space: SubsetSpace) -> None:
        self.options, self.space = options.guided, space
        self._rng = np.random.default_rng(options.seed)
        n_rows = max(int(space.class_counts.sum()), 1)
        self._merit = Merit(self.options.score_weight or 0, self.options.size_penalty, n_rows)
        self._answer: Point | None = None

        budget = options.evaluations or np.iinfo(np.int32).max
        rankings = space.free_rankings or {"random": self._rng.permutation(space.dimensions)}
        # A tiny budget goes to the later rankings, which are the stronger.
        self._rankings = dict(list(rankings.items())[-max(budget // 4, 1) :])
        smallest = 0 if len(space.keep) else 1
        self._sizes = ladder(smallest, space.room, budget // len(self._rankings))
        trials = space.trials if isinstance(space, TrialSpace) else ()
        per_trial = len(self._rankings) * len(self._sizes)
        self._trials = trials if affords_trials(budget, per_trial, len(trials)) else ()
        surveyed = per_trial * (1 + len(self._trials))
        moves = default_moves(n_rows) if self.options.moves is None else self.options.moves
        self._moves = min(moves, budget - surveyed)
        self.planned_evaluations = surveyed + min(self._moves, 20 * space.dimensions)

    def merit(self, candidates: np.ndarray, scores: Scores) -> np.ndarray:
        return self._merit.of(sizes(candidates), scores)

    def choose(self, front: Front) -> Point:
        """The best merit belongs to the luckiest subset, so it serves only a search cut short."""
        return self._answer or front.best

    def rounds(self) -> Rounds:
        prefixes = self._prefixes(self._rankings.values())
        scores = yield prefixes
        by_fold = self._merit.by_fold(scores)
        curves = (yield from self._held_out_curves()) if self._trials else by_fold.mean(axis=1)
        curves[np.isnan(by_fold).any(axis=1)] = np.nan
        expected = appraise(
            curves.reshape(len(self._rankings), -1),
            self._sizes + len(self.space.keep),
            self.options.smoothing,
            self._merit,
        )
        best = int(expected.argmax())
        if np.isfinite(curves[best]):
            self._settle_on(prefixes[best], scores[best : best + 1])
            yield from self._step_from(prefixes[best, self.space.free], scores[best : best + 1])

    def _prefixes(self, rankings: Iterable[np.ndarray]) -> np.ndarray:
        """A mask for each of the rankings (positions in `free`) at each size."""
        cuts = [(ranking, size) for ranking in rankings for size in self._sizes]
        bits = np.zeros((len(cuts), self.space.dimensions), bool)
        for row, (ranking, size) in zip(bits, cuts, strict=True):
            row[slice(None) if size == len(row) else ranking[:size]] = True
        return self.space.masks(bits)

    def _held_out_curves(self) -> Generator[np.ndarray, Scores, np.ndarray]:
        """The criterion of each ranking's prefixes, on folds that the ranking was not fitted on."""
        unseen = []
        for trial in self._trials:
            scores = yield self._prefixes(self._free_rankings(trial))
            unseen.append(self._merit.by_fold(scores)[:, trial.folds])
        return np.hstack(unseen).mean(axis=1)

    def _free_rankings(self, trial: Trial) -> list[np.ndarray]:
        free = self.space.free
        rankings = (trial.rankings[name] for name in self._rankings)
        return [np.searchsorted(free, ranking[np.isin(ranking, free)]) for ranking in rankings]

    def _step_from(self, bits: np.ndarray, scores: Scores) -> Rounds:
        pool = self._pool(bits)
        start = Subset(bits[pool], scores)
        stepper = Stepper(
            start, pool, self.space, self._merit, self.options, self._moves, self._rng
        )
        while not stepper.has_settled:
            self.generation += 1
            yield from stepper.generation()
            self._settle_on(stepper.masks(stepper.current.bits[None])[0], stepper.current.scores)

    def _pool(self, bits: np.ndarray) -> np.ndarray:
        """The subset's members and the features that some ranking puts early, by that place."""
        place = np.full(len(bits), len(bits))
        for ranking in self._rankings.values():
            place[ranking] = np.minimum(place[ranking], np.arange(len(ranking)))
        order = np.argsort(place, kind="stable")
        wanted = np.arange(len(order)) < max(SMALLEST_POOL, POOL_RATIO * bits.sum())
        return order[wanted | bits[order]]

    def _settle_on(self, mask: np.ndarray, scores: Scores) -> None:
        self._answer = Point.of(mask, self.merit(mask[None], scores)[0], scores.values[0])
