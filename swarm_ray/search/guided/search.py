"""The stages of the `guided` search."""

from collections.abc import Generator, Iterable
from functools import cached_property

import numpy as np

from swarm_ray.config.search import SearchOptions
from swarm_ray.core.cost import sizes
from swarm_ray.core.objective import Scores
from swarm_ray.core.plan import default_moves
from swarm_ray.search.base import Rounds, RoundSearch
from swarm_ray.search.front import Front, Point
from swarm_ray.search.guided.automata import Automata
from swarm_ray.search.guided.effort import (
    LARGEST_START,
    LONGEST_PREFIX,
    Effort,
    ladder,
    moves_from,
)
from swarm_ray.search.guided.fitness import Fitness
from swarm_ray.search.guided.sizing import LARGEST_SPARSE, SPARSE_TOLERANCE, appraise, sparse_size
from swarm_ray.search.guided.space import GuidedSpace, Trial, earliest_places
from swarm_ray.search.guided.steps import Position, Stepper
from swarm_ray.search.guided.vote import HEAD_START, consensus, votes_for
from swarm_ray.search.space import SubsetSpace

PART_TOLERANCE = 0.75  # standard errors
SMALLEST_POOL = 100
POOL_RATIO = 4  # features that steps may use, for each one in the starting subset


class GuidedSearch(RoundSearch):
    """Surveys prefixes of several rankings, joins the best by a vote, and steps from there."""

    def __init__(self, options: SearchOptions, space: SubsetSpace) -> None:
        self.options, self.space, self.cost = options.guided, space, space.cost
        self._rng = np.random.default_rng(options.seed)
        self._answer: Point | None = None
        self._has_stepped = False
        known = space if isinstance(space, GuidedSpace) else GuidedSpace(space.n_features)
        n_rows = max(int(space.class_counts.sum()), 1)
        self._fitness, moves = Fitness.for_space(self.options, space), self.options.moves
        if self.cost.is_priced:  # steps know no prices
            moves = 0

        rankings = space.free_rankings or {"random": self._rng.permutation(space.dimensions)}
        # Where each feature is charged for, thousands of them never win.
        longest = max(LONGEST_PREFIX, space.fewest) if self._fitness.feature_penalty else space.room
        largest = min(space.room, longest)
        effort = Effort(
            len(rankings),
            ladder(space.fewest, largest, known.relative_time),
            len(known.trials),
            default_moves(n_rows, known.relative_time) if moves is None else moves,
        ).within(options.evaluations)
        self._rankings = dict(list(rankings.items())[-effort.n_rankings :])  # the strongest
        self._trials = known.trials[: effort.n_trials]
        self._sizes, self._moves, self._may_vote = effort.sizes, effort.moves, effort.joins
        self._favourite, self._is_noisy = known.favourite, known.is_noisy
        # Least squares has a criterion of its own for size, which can name the exact subset.
        is_wide = 10 * space.dimensions > n_rows and not self.cost.is_priced
        self._tries_sparse = is_wide and "stepwise" in self._rankings and not options.evaluations
        self._with_steps = effort.before_steps + min(effort.moves, 20 * space.dimensions)
        will_step = space.room + len(space.keep) <= LARGEST_START  # else the vote decides
        self.planned_evaluations = self._with_steps if will_step else effort.before_steps

    def fitness(self, candidates: np.ndarray, scores: Scores) -> np.ndarray:
        return self._fitness.of(sizes(candidates), scores)

    def choose(self, front: Front) -> Point:
        """The best fitness belongs to the luckiest subset, so it serves only a search cut short."""
        if (answer := self._answer) is None or not self._has_stepped or self._is_noisy:
            return answer or front.best
        # Unwary steps add features by luck. Prefer a part of the answer that scores as well, if its
        # fitness is within noise. With a rare class every part has the same accuracy, so its
        # fitness must come closer.
        tolerance = PART_TOLERANCE * self._fitness.loss_scale
        least = answer.fitness - tolerance * self._fitness.standard_error(answer.fitness)
        parts = (point for point in front.points() if not (point.stored & ~answer.stored).any())
        return next((p for p in parts if p.score >= answer.score and p.fitness >= least), answer)

    def rounds(self) -> Rounds:
        sparse = (yield from self._sparse_size()) if self._tries_sparse else None
        prefixes = self._prefixes(self._rankings.values())
        scores = yield self.space.masks(prefixes)
        by_fold = self._fitness.by_fold(scores)
        curves = by_fold.mean(axis=1)
        if self._trials:
            curves -= yield from self._selection_bias(by_fold)
        if np.isnan(curves).all():
            return
        votes = self._votes(curves)
        if sparse is not None:
            at, top = self._place_of(sparse), np.nanmax(curves)
            if curves[at] >= top - SPARSE_TOLERANCE * self._fitness.standard_error(top):
                votes = 1.0 * (np.arange(len(votes)) == at)
        best = int(votes.argmax())
        bits, own = prefixes[best], scores[best : best + 1]
        self._settle_on(bits, own)
        joined = consensus(prefixes, votes, self._order, self.space.free_cost)
        if self._may_vote and joined.sum() >= max(self.space.fewest, 1) and (joined != bits).any():
            masks = self.space.masks(joined[None])
            theirs = yield masks
            # Keep the voted subset only if it scores higher: voting can add useless features, or
            # drop all of a correlated group.
            if self._answer and self.fitness(masks, theirs)[0] > self._answer.fitness:
                bits, own = joined, theirs
                self._settle_on(bits, own)
        if bits.sum() + len(self.space.keep) <= LARGEST_START:
            yield from self._step_from(bits, own)

    def _sparse_size(self) -> Generator[np.ndarray, Scores, int]:
        """The best size for the stepwise ranking. It joins the sizes that the trials judge."""
        smallest, place = self._sizes[0], np.argsort(self._rankings["stepwise"])
        tried = np.arange(smallest, max(min(self.space.room, LARGEST_SPARSE), smallest) + 1)
        scores = yield self.space.masks(place < tried[:, None])
        explained = scores.smooth_folds.mean(axis=1)
        size = sparse_size(tried, explained, self._fitness.n_rows, self.space.dimensions)
        self._sizes = np.union1d(self._sizes, size)
        return size

    def _place_of(self, size: int) -> int:
        first = list(self._rankings).index("stepwise") * len(self._sizes)
        return first + int(np.searchsorted(self._sizes, size))

    def _votes(self, curves: np.ndarray) -> np.ndarray:
        expected = appraise(
            curves.reshape(len(self._rankings), -1),
            self._sizes + len(self.space.keep),
            self.options.smoothing,
            self._fitness,
        )
        error = float(self._fitness.standard_error(np.nanmax(curves)))
        expected[[name == self._favourite for name in self._rankings]] += HEAD_START * error
        return votes_for(expected.ravel(), error)

    def _prefixes(self, rankings: Iterable[np.ndarray]) -> np.ndarray:
        """The bits of each of the rankings (positions in `free`) at each size."""
        bought = map(self.space.within_limits, rankings)
        cuts = [(ranking, size) for ranking in bought for size in self._sizes]
        bits = np.zeros((len(cuts), self.space.dimensions), bool)
        for row, (ranking, size) in zip(bits, cuts, strict=True):
            top = np.arange(size) if size == len(row) else ranking[:size]  # a trial's may be short
            row[self.space.within_limits(top)] = True
        return bits

    def _selection_bias(self, by_fold: np.ndarray) -> Generator[np.ndarray, Scores, np.ndarray]:
        """How much better each prefix does on some folds if its ranking was fitted on them."""
        self.generation += 1
        rankings = [ranking for trial in self._trials for ranking in self._free_rankings(trial)]
        scores = yield self.space.masks(self._prefixes(rankings))  # one batch keeps workers busy
        by_trial = zip(
            self._trials, np.split(self._fitness.by_fold(scores), len(self._trials)), strict=True
        )
        gaps = [(by_fold - own)[:, trial.folds] for trial, own in by_trial]
        return np.hstack(gaps).mean(axis=1)

    def _free_rankings(self, trial: Trial) -> list[np.ndarray]:
        free = self.space.free
        rankings = (trial.rankings[name] for name in self._rankings)
        return [np.searchsorted(free, ranking[np.isin(ranking, free)]) for ranking in rankings]

    def _step_from(self, bits: np.ndarray, scores: Scores) -> Rounds:
        self.planned_evaluations = self._with_steps
        pool, moves = self._pool(bits), self._moves
        if self._fitness.feature_penalty and self.options.moves is None:  # a blend, with no limit
            moves = moves_from(int(bits.sum()), moves)
            self.planned_evaluations -= max(min(self._moves, 20 * self.space.dimensions) - moves, 0)
        start = Position(bits[pool], scores)
        automata = Automata(len(pool), self.options.automaton_depth, self._rng)
        # Among hundreds of rare terms, some always mend a document or two by luck.
        is_wary = self.space.sparse or self._is_noisy
        stepper = Stepper(start, pool, self.space, self._fitness, automata, moves, is_wary)
        while not stepper.has_settled:
            self.generation += 1
            yield from stepper.generation()
            self._has_stepped = True
            bits = np.zeros_like(bits)
            bits[pool] = stepper.current.bits
            self._settle_on(bits, stepper.current.scores)

    @cached_property
    def _order(self) -> np.ndarray:
        """The free features, by the earliest place that some ranking gives them."""
        return np.argsort(earliest_places(self._rankings, self.space.dimensions), kind="stable")

    def _pool(self, bits: np.ndarray) -> np.ndarray:
        """The subset's members, and the features that some ranking puts early."""
        wanted = np.arange(len(bits)) < max(SMALLEST_POOL, POOL_RATIO * bits.sum())
        return self._order[wanted | bits[self._order]]

    def _settle_on(self, bits: np.ndarray, scores: Scores) -> None:
        masks = self.space.masks(bits[None])
        self._answer = Point.of(masks[0], self.fitness(masks, scores)[0], scores.values[0])
